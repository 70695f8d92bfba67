# forward
from facebench.data.preparation import Result as Result
from facebench.runner.score import images_of as images_of
from facebench.runner.score import score as score
from facebench.runner.score import trainer_of as trainer_of
