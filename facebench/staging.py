# forward
from facebench.data.archives import files_in as files_in
from facebench.storage import OWN_FOLDER as OWN_FOLDER
from facebench.storage import StagedFolder as StagedFolder
