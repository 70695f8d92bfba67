# forward
from facebench.config.sweep import Labelling as Labelling
from facebench.config.sweep import Unmatched as Unmatched
