# forward
from facebench.data.labels import SIDE_WORDS as SIDE_WORDS
