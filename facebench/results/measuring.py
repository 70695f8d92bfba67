# forward
from facebench.results.tables import shown_exhibits as shown_exhibits
from facebench.results.tables import write_measures as write_measures
