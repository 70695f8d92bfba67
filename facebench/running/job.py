# forward
from facebench.running.score import images_of as images_of
from facebench.running.score import trainer_of as trainer_of
