# forward
from facebench.report.facts import facts_of as facts_of
from facebench.report.facts import facts_text as facts_text
from facebench.report.facts import image_rows as image_rows
