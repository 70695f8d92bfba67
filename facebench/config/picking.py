# forward
from facebench.config.studies import only as only
from facebench.config.studies import picked_conditions as picked_conditions
from facebench.config.studies import picked_training as picked_training
