# forward
from facebench.methods.base import Projection as Projection
