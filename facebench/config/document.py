# forward
from facebench.config.yaml import MAX_BYTES as MAX_BYTES
from facebench.config.yaml import MAX_DEPTH as MAX_DEPTH
from facebench.config.yaml import MAX_VALUES as MAX_VALUES
from facebench.config.yaml import Keys as Keys
from facebench.config.yaml import Node as Node
from facebench.config.yaml import node_of as node_of
from facebench.config.yaml import parsed as parsed
from facebench.config.yaml import read_document as read_document
