# forward
from facebench.data.duplicates import DIGEST_BYTES as DIGEST_BYTES
from facebench.data.duplicates import ORIGIN_BYTES as ORIGIN_BYTES
from facebench.data.duplicates import SEALED_BYTES as SEALED_BYTES
from facebench.data.duplicates import SMALLEST_SIDE as SMALLEST_SIDE
from facebench.data.duplicates import THUMBNAIL as THUMBNAIL
from facebench.data.duplicates import digest_of as digest_of
from facebench.data.duplicates import digests_of as digests_of
from facebench.data.duplicates import exact_origins as exact_origins
from facebench.data.duplicates import fingerprint as fingerprint
from facebench.data.duplicates import from_sealed as from_sealed
from facebench.data.duplicates import in_grey as in_grey
from facebench.data.duplicates import origin_of as origin_of
from facebench.data.duplicates import origins_of as origins_of
from facebench.data.duplicates import sealed as sealed
from facebench.data.duplicates import sizes_of as sizes_of
from facebench.data.duplicates import thumbnail as thumbnail
from facebench.data.duplicates import thumbnails_of as thumbnails_of
