# forward
from facebench.report.tables import effect_size as effect_size
from facebench.report.tables import entry as entry
from facebench.report.tables import estimate as estimate
from facebench.report.tables import finding_in as finding_in
from facebench.report.tables import p_value as p_value
from facebench.report.tables import rows_of as rows_of
