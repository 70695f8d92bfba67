# forward
from facebench.config.schema import MAX_CANDIDATES as MAX_CANDIDATES
from facebench.config.schema import MAX_COPIES as MAX_COPIES
from facebench.config.schema import MAX_EXPERTS as MAX_EXPERTS
from facebench.config.schema import Emphasis as Emphasis
from facebench.config.schema import read_model as read_model
from facebench.model.recipe import TUNING_FOLDS as TUNING_FOLDS
