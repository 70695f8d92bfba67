# forward
from facebench.running.executors import threads_for as threads_for
