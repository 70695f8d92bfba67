# forward
from facebench.study.layout import MAX_DPI as MAX_DPI
from facebench.study.layout import style_settings as style_settings
