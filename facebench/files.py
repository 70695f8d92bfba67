# forward
from facebench.storage import PathLike as PathLike
from facebench.storage import cache_folder as cache_folder
from facebench.storage import locked as locked
from facebench.storage import replacing as replacing
from facebench.storage import user_path as user_path
