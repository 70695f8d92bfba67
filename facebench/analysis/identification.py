# forward
from facebench.stats.identification import Scores as Scores
