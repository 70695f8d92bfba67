# forward
from facebench.model.file import FORMAT as FORMAT
from facebench.model.file import PATIENCE as PATIENCE
from facebench.model.file import VERSION as VERSION
from facebench.model.file import check_target as check_target
from facebench.model.file import load_model as load_model
from facebench.model.file import one_writer as one_writer
from facebench.model.file import open_model as open_model
from facebench.model.file import save_model as save_model
