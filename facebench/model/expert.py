# forward
from facebench.model.matcher import CHECKED_IMAGES as CHECKED_IMAGES
from facebench.model.matcher import Expert as Expert
from facebench.model.matcher import check_network as check_network
from facebench.model.matcher import cues_of as cues_of
