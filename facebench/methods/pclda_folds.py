# forward
from facebench.methods.leave_one_out import PcldaFolds as PcldaFolds
