# forward
from facebench.model.matcher import MOST_BYTES as MOST_BYTES
from facebench.model.matcher import Templates as Templates
