# forward
from facebench.protocols.splits import Disjoint as Disjoint
from facebench.protocols.splits import Listed as Listed
from facebench.protocols.splits import Where as Where
