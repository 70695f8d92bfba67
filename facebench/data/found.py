# forward
from facebench.data.inventory import Inventory as Found
