# forward
from facebench.model.features import fitted as fitted
from facebench.model.features import fitted_to as fitted_to
from facebench.model.features import lent as lent
from facebench.model.features import transformed as transformed
