# forward
from facebench.data.folder import PEOPLE_FILE as PEOPLE_FILE
from facebench.data.folder import image_files as image_files
