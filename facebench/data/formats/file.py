# forward
from facebench.data.files import File as File
from facebench.data.files import cause_of as cause_of
from facebench.data.files import disk_file as disk_file
from facebench.data.files import is_hidden as is_hidden
from facebench.data.files import plain_text as plain_text
