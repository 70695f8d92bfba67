# forward
from facebench.config.config import Setting as Setting
from facebench.config.config import Settings as Settings
from facebench.config.config import assignments as assignments
from facebench.config.config import put as put
from facebench.config.config import read_settings as read_settings
from facebench.config.config import with_data as with_data
