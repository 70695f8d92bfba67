# forward
from facebench.study.layout import COLUMN_INCHES as COLUMN_INCHES
from facebench.study.layout import Finding as Finding
from facebench.study.layout import Mark as Mark
from facebench.study.layout import TableSpec as TableSpec
