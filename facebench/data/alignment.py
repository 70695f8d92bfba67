# forward
from facebench.data.preparation import MOST_FACES as MOST_FACES
from facebench.data.preparation import NO_FACE as NO_FACE
from facebench.data.preparation import Box as Box
from facebench.data.preparation import Read as Read
from facebench.data.preparation import crops_of as crops_of
from facebench.data.preparation import crops_of_file as crops_of_file
from facebench.data.preparation import every_face as every_face
