# forward
from facebench.results.predictions import write_confusion as write_confusion
