# forward
from facebench.stats.calibration import BORROWED_EVIDENCE as BORROWED_EVIDENCE
from facebench.stats.calibration import EVIDENCE_PER_DEGREE as EVIDENCE_PER_DEGREE
from facebench.stats.calibration import MOST_DEGREES as MOST_DEGREES
from facebench.stats.calibration import SCORES_OF_A_PAIR as SCORES_OF_A_PAIR
from facebench.stats.calibration import Calibration as Calibration
from facebench.stats.calibration import Tail as Tail
from facebench.stats.calibration import best_attested as best_attested
from facebench.stats.calibration import unbounded as unbounded
