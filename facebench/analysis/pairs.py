# forward
from facebench.stats.pairs import PairScores as PairScores
from facebench.stats.pairs import decided_rightly as decided_rightly
from facebench.stats.pairs import standard_error_over_folds as standard_error_over_folds
