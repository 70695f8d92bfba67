# forward
from facebench.data.labels import by_person as by_person
from facebench.data.labels import numeric_order as numeric_order
