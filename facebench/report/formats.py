# forward
from facebench.report.tables import TextTable as TextTable
