# forward
from facebench.runner.executors import DIED as DIED
from facebench.runner.executors import ONE_THREAD as ONE_THREAD
from facebench.runner.executors import THREADED_PIXELS as THREADED_PIXELS
from facebench.runner.executors import WAKE_SECONDS as WAKE_SECONDS
from facebench.runner.executors import Executor as Executor
from facebench.runner.executors import OpenExecutor as OpenExecutor
from facebench.runner.executors import Reply as Reply
from facebench.runner.executors import Work as Work
from facebench.runner.executors import choose_executor as choose_executor
from facebench.runner.executors import filtering_log as filtering_log
from facebench.runner.executors import packed as packed
from facebench.runner.executors import results_of as results_of
from facebench.runner.executors import score_packed as score_packed
from facebench.runner.executors import threads_for as threads_for
