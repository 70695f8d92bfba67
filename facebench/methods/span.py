# forward
from facebench.methods.leave_one_out import Span as Span
