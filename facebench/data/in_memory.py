# forward
from facebench.data.sources import InMemory as InMemory
