# forward
from facebench.runner.pairs import outcome_of_pairs as outcome_of_pairs
