# forward
from facebench.runner.dry_run import count_fits as count_fits
from facebench.runner.dry_run import foreseen_failures as foreseen_failures
