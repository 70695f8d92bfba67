# forward
from facebench.model.pairs import COMPARED_VALUES as COMPARED_VALUES
from facebench.model.pairs import check_compares as check_compares
from facebench.model.pairs import compared as compared
from facebench.model.pairs import fewest_errors as fewest_errors
from facebench.model.pairs import learns as learns
