# forward
from facebench.networks.detect import Face as Face
from facebench.networks.detect import find_faces as find_faces
