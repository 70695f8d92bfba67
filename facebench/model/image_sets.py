# forward
from facebench.model.images import COPIED_PIXELS as COPIED_PIXELS
from facebench.model.images import OPERATED_PIXELS as OPERATED_PIXELS
from facebench.model.images import SCORED_PIXELS as SCORED_PIXELS
from facebench.model.images import Chain as Chain
from facebench.model.images import ImageSet as ImageSet
from facebench.model.images import chain as chain
