# forward
from facebench.model.images import Applying as Applying
from facebench.model.images import versions_of as versions_of
from facebench.model.images import working_size as working_size
