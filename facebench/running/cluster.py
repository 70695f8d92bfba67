# forward
from facebench.runner.cluster import CONNECT_SECONDS as CONNECT_SECONDS
from facebench.runner.cluster import Cluster as Cluster
from facebench.runner.cluster import Thread as Thread
