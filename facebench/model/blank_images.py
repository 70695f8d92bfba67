# forward
from facebench.model.likeness import FAINTEST as FAINTEST
from facebench.model.likeness import NEEDED_SHARE as NEEDED_SHARE
from facebench.model.likeness import PLAINEST as PLAINEST
from facebench.model.likeness import least_structure as least_structure
from facebench.model.likeness import structure as structure
