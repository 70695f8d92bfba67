# forward
from facebench.config.questions import LARGEST_RATE as LARGEST_RATE
from facebench.config.questions import LONGEST_NAME as LONGEST_NAME
from facebench.config.questions import MAX_DEFAULT_BARS as MAX_DEFAULT_BARS
from facebench.config.questions import Spec as Spec
from facebench.config.questions import check_measures as check_measures
from facebench.config.questions import default_figures as default_figures
from facebench.config.questions import read_figure as read_figure
from facebench.config.questions import read_style as read_style
from facebench.config.questions import read_where as read_where
from facebench.config.questions import with_file_names as with_file_names
