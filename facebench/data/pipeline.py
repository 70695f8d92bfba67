# forward
from facebench.data.sources import Globs as Globs
from facebench.data.sources import ImageSource as ImageSource
from facebench.data.sources import Settings as Settings
from facebench.data.sources import Source as Source
from facebench.data.sources import check_one_way as check_one_way
