# forward
from facebench.imaging.blur import Turbulence as Turbulence
from facebench.imaging.geometry import Misalign as Misalign
