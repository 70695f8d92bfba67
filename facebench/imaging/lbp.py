# forward
from facebench.imaging.patterns import LBP as LBP
