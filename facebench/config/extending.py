# forward
from facebench.config.config import MAX_ANCESTORS as MAX_ANCESTORS
from facebench.config.config import Extender as Extender
