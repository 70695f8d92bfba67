# forward
from facebench.config.questions import KEYS as KEYS
from facebench.config.questions import read_claim as read_claim
