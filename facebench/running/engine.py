# forward
from facebench.runner.engine import NOTHING_TO_TEST as NOTHING_TO_TEST
from facebench.runner.engine import VECTORS as VECTORS
from facebench.runner.engine import score_study as score_study
