# forward
from facebench.model.images import COPIES_BYTES as COPIES_BYTES
from facebench.model.images import STORE_BYTES as STORE_BYTES
from facebench.model.images import Value as Value
