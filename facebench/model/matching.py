# forward
from facebench.model.matcher import Matcher as Matcher
from facebench.model.matcher import cosine_step as cosine_step
