# forward
from facebench.results.saved import SavedScope as SavedScope
from facebench.results.saved import scores_of as scores_of
