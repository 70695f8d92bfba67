# forward
from facebench.data.export import check_unused as check_unused
from facebench.data.export import write_tree as write_tree
