# forward
from facebench.stats.tally import Tally as Tally
