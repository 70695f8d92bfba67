# forward
from facebench.cli.tools import inspect as inspect
