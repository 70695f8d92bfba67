# forward
from facebench.imaging.geometry import Crop as Crop
from facebench.imaging.geometry import Resize as Resize
from facebench.imaging.geometry import bicubic as bicubic
from facebench.imaging.geometry import resized as resized
