# forward
from facebench.study.trials import Dataset as Dataset
from facebench.study.trials import Datasets as Datasets
from facebench.study.trials import earlier_degradation as earlier_degradation
from facebench.study.trials import faces_of as faces_of
from facebench.study.trials import photographs_digest as photographs_digest
