# forward
from facebench.model.model import SeenImages as SeenImages
