# forward
from facebench.model.plugins import ENTRY_POINTS as ENTRY_POINTS
from facebench.model.plugins import find_kind as find_kind
from facebench.model.plugins import kind_names as kind_names
from facebench.model.plugins import register as register
