# forward
from facebench.model.leave_one_out import LeftOut as LeftOut
