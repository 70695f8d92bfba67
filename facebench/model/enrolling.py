# forward
from facebench.model.enroll import enrolled as enrolled
