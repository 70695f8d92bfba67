# forward
from facebench.imaging.noise import GreyLevel as GreyLevel
from facebench.imaging.noise import Occlusion as Occlusion
