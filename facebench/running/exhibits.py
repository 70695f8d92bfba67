# forward
from facebench.report.canvas import FEW_VALUES as FEW_VALUES
from facebench.runner.exhibits import MAP_SIDE as MAP_SIDE
from facebench.runner.exhibits import MAX_MAPPED_PEOPLE as MAX_MAPPED_PEOPLE
from facebench.runner.exhibits import PICTURES as PICTURES
from facebench.runner.exhibits import angle_between as angle_between
from facebench.runner.exhibits import exhibits_of as exhibits_of
