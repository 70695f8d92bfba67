# forward
from facebench.study.trials import Condition as Condition
from facebench.study.trials import Data as Data
from facebench.study.trials import DegradeStages as DegradeStages
from facebench.study.trials import Trial as Trial
