# forward
from facebench.running.photos import write_photos_again as retake_photographs  # noqa: F401
