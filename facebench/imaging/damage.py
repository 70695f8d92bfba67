# forward
from facebench.imaging.blur import LowResolution as LowResolution
from facebench.imaging.blur import Reduction as Reduction
from facebench.imaging.noise import Jpeg as Jpeg
from facebench.imaging.noise import Quality as Quality
