# forward
from facebench.results.record import ALWAYS_WRITTEN as ALWAYS_WRITTEN
from facebench.results.record import keep_results_on_other_data as keep_results_on_other_data
from facebench.results.record import recording as recording
from facebench.results.record import results_folder as results_folder
from facebench.results.record import write_provenance as write_provenance
