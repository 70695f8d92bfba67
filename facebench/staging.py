# forward
from facebench.storage import OWN_FOLDER as OWN_FOLDER
from facebench.storage import StagedFolder as StagedFolder
from facebench.storage import files_in as files_in
