# forward
from facebench.data.duplicates import LEAST_CORRELATION as LEAST_CORRELATION
from facebench.data.duplicates import copies_among as copies_among
from facebench.data.duplicates import photographs as photographs
