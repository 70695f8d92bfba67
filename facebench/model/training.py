# forward
from facebench.model.train import Stage as Stage
from facebench.model.train import Trainer as Trainer
from facebench.model.train import family_of as family_of
