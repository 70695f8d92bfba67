# forward
from facebench.networks.download import SFACE as SFACE
from facebench.networks.download import YUNET as YUNET
from facebench.networks.download import network_file as network_file
