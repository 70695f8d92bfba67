# forward
from facebench.data.decode import NetpbmHeader as NetpbmHeader
from facebench.data.decode import check_unmangled as check_unmangled
from facebench.data.decode import netpbm_header as netpbm_header
