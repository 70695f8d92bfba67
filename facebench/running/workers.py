# forward
from facebench.runner.executors import threads_for as threads_for
