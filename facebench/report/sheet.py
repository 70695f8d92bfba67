# forward
from facebench.report.photos import check_sheet_target as check_sheet_target
from facebench.report.photos import draw_sheet as draw_sheet
