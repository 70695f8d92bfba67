# forward
from facebench.imaging.blur import smoothed as smoothed
from facebench.imaging.descriptors import pooled as pooled
from facebench.imaging.geometry import resized_stack as resized_stack
from facebench.imaging.operation import within_range as within_range
