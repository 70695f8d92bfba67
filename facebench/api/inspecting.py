# forward
from facebench.api.inspect import Inspection as Inspection
from facebench.api.inspect import inspect as inspect
