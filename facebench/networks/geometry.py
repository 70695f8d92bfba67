# forward
from facebench.networks.align import SIDE as SIDE
from facebench.networks.align import TEMPLATE as TEMPLATE
from facebench.networks.align import Similarity as Similarity
