# forward
from facebench.runner.photos import write_photos as write_photos
from facebench.runner.photos import write_photos_again as write_photos_again
