# forward
from facebench.imaging.descriptors import Cues as Cues
