# forward
from facebench.data.sources import Gaussians as Gaussians
