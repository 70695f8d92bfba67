# forward
from facebench.model.file import NamedFile as NamedFile
from facebench.model.file import Route as Route
from facebench.model.file import public_names as public_names
from facebench.model.file import renamed as renamed
