# forward
from facebench.data.decode import IMAGE_SIGNATURE as IMAGE_SIGNATURE
from facebench.data.decode import IMAGE_SUFFIX as IMAGE_SUFFIX
from facebench.data.decode import SIGNATURE_BYTES as SIGNATURE_BYTES
from facebench.data.decode import Stored as Stored
from facebench.data.decode import decode as decode
from facebench.data.decode import has_record as has_record
from facebench.data.decode import read_image as read_image
