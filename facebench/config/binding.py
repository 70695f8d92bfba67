# forward
from facebench.config.schema import AtLeastTwo as AtLeastTwo
from facebench.config.schema import arguments as arguments
from facebench.config.schema import bind as bind
from facebench.config.schema import bind_kind as bind_kind
from facebench.config.schema import read_step as read_step
from facebench.config.schema import read_steps as read_steps
from facebench.config.schema import read_value as read_value
