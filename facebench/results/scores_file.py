# forward
from facebench.results.scores import SavedScores as SavedScores
from facebench.results.scores import SavedTrial as SavedTrial
from facebench.results.scores import ScoresWriter as ScoresWriter
from facebench.results.scores import failures_among as failures_among
from facebench.results.scores import reading_scores as reading_scores
from facebench.results.scores import writing_scores as writing_scores
