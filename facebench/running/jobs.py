# forward
from facebench.runner.jobs import JOB_SCORES as JOB_SCORES
from facebench.runner.jobs import MOST_PARTS as MOST_PARTS
from facebench.runner.jobs import Job as Job
from facebench.runner.jobs import Task as Task
from facebench.runner.jobs import jobs_of as jobs_of
from facebench.runner.jobs import training_images as training_images
