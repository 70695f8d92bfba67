# forward
from facebench.imaging.light import Equalize as Equalize
from facebench.imaging.light import Exponent as Exponent
from facebench.imaging.light import Standardize as Standardize
from facebench.imaging.light import TanTriggs as TanTriggs
from facebench.imaging.light import UnitSum as UnitSum
