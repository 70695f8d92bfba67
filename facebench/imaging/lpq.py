# forward
from facebench.imaging.patterns import LPQ as LPQ
from facebench.imaging.patterns import Window as Window
from facebench.imaging.patterns import decorrelating_axes as decorrelating_axes
