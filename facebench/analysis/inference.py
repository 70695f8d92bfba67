# forward
from facebench.stats.inference import ALPHA as ALPHA
from facebench.stats.inference import FEW_PEOPLE as FEW_PEOPLE
from facebench.stats.inference import LEAST_REPEATS as LEAST_REPEATS
from facebench.stats.inference import MANY_PEOPLE as MANY_PEOPLE
from facebench.stats.inference import SEED as SEED
from facebench.stats.inference import SIGN_FLIPS as SIGN_FLIPS
from facebench.stats.inference import TINY as TINY
from facebench.stats.inference import Evidence as Evidence
from facebench.stats.inference import Variance as Variance
from facebench.stats.inference import exceeds as exceeds
from facebench.stats.inference import holm as holm
from facebench.stats.inference import interval as interval
from facebench.stats.inference import lies_between as lies_between
