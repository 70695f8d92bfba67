# forward
from facebench.networks.embed import Onnx as Onnx
from facebench.networks.embed import SFace as SFace
