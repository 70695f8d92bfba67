# forward
from facebench.networks.download import NetworkUnavailable as NetworkUnavailable
from facebench.networks.download import opencv as opencv
