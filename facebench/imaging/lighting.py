# forward
from facebench.imaging.light import Lighting as Lighting
