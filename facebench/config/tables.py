# forward
from facebench.config.questions import read_table as read_table
from facebench.config.questions import with_rows as with_rows
