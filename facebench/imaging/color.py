# forward
from facebench.imaging.operation import for_all_channels as for_all_channels
from facebench.imaging.operation import grey as grey
from facebench.imaging.operation import luma as luma
from facebench.imaging.operation import rgb as rgb
