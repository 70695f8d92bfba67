# forward
from facebench.config.yaml import find_config as find_config
from facebench.config.yaml import shipped_studies as shipped_studies
