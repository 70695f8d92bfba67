# forward
from facebench.imaging.blur import bell as bell
from facebench.imaging.blur import disk as disk
from facebench.imaging.blur import gaussian as gaussian
from facebench.imaging.blur import line as line
