# forward
from facebench.methods.base import checked_unlabelled as checked_unlabelled
