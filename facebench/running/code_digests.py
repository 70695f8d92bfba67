# forward
from facebench.digests import source_digest as whole_source
from facebench.digests import versions as versions
