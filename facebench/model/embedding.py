# forward
from facebench.model.features import KEPT_BYTES as KEPT_BYTES
from facebench.model.features import MAX_TRAINING_BYTES as MAX_TRAINING_BYTES
from facebench.model.features import Batches as Batches
from facebench.model.features import Embedding as Embedding
