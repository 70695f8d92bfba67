# forward
from facebench.protocols.splits import Everything as Everything
