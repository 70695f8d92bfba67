# forward
from facebench.model.thresholds import Impostors as Impostors
from facebench.stats.thresholds import FEW_SCORES as FEW_SCORES
from facebench.stats.thresholds import Threshold as Threshold
from facebench.stats.thresholds import equal_error_factors as equal_error_factors
from facebench.stats.thresholds import equal_error_point as equal_error_point
from facebench.stats.thresholds import most_accurate_threshold as most_accurate_threshold
