"""Ten million scores: the equal error rate and FNMR at three FMRs, against bob.measure.

facebench also gives each an interval. Scores start in memory, with people already numbered.
"Every measure" is all that `facebench measure` works out, starting from people's names.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
from timing import best_time, duration, markdown_table

from facebench.results.measures import Measurer
from facebench.results.outcome import Outcome
from facebench.stats.identification import Scores
from facebench.stats.inference import interval
from facebench.stats.pairs import PairScores
from facebench.stats.tally import Tally
from facebench.study.questions import Measures

RATES = (0.01, 0.001, 0.0001)
PROBES, ENROLLED = 10_000, 1000
PAIRS, PEOPLE, GENUINE_PAIRS = 10_000_000, 10_000, 100_000
SEPARATION = 4  # standard deviations between genuine and impostor scores

Row = list[str]


def our_rates(scores: Scores | PairScores) -> list[float]:
    equal_error, missed = scores.equal_error(), scores.verification_rates(RATES).complement()
    interval(equal_error)
    interval(missed)
    return [float(equal_error.value), *missed.value]


def bobs_rates(impostors: np.ndarray, genuine: np.ndarray, sorts_once: bool) -> list[float]:
    """By default each of its functions sorts the scores again."""
    from bob import measure

    if sorts_once:
        impostors, genuine = np.sort(impostors), np.sort(genuine)
    thresholds = [measure.far_threshold(impostors, genuine, rate, sorts_once) for rate in RATES]
    missed = [measure.farfrr(impostors, genuine, threshold)[1] for threshold in thresholds]
    return [measure.eer(impostors, genuine, sorts_once), *missed]


def everything(scores: np.ndarray, labels: np.ndarray, people: np.ndarray) -> None:
    number = {str(person): person for person in range(PEOPLE)}
    outcome = Outcome(scores, labels, labels, people)
    measured = Measurer(outcome, number, PEOPLE, Measures(fmr=RATES), ()).measured({})
    for answer in measured.answers.values():
        if isinstance(answer, Tally):
            interval(answer)


def rows_for(name: str, values: np.ndarray, same: np.ndarray, person: np.ndarray) -> list[Row]:
    is_table = values.ndim == 2
    enrolled = np.arange(ENROLLED if is_table else 0)

    def ours() -> list[float]:
        if is_table:
            return our_rates(Scores.of(values, person, enrolled, ENROLLED))
        return our_rates(PairScores(values, same, person, PEOPLE))

    names = np.array([str(number) for number in range(PEOPLE)])
    whole = partial(everything, values, names[person], names[enrolled])
    seconds = {"facebench": best_time(ours), "facebench, every measure": best_time(whole)}
    if not find_spec("bob"):
        return [[name, work, duration(time), ""] for work, time in seconds.items()]
    theirs = partial(bobs_rates, values[~same].astype(float), values[same].astype(float))
    # Its thresholds lie one impostor score higher. This call also compiles its loops.
    np.testing.assert_allclose(ours(), theirs(True), atol=0.001)
    seconds["bob.measure, sorted first"] = best_time(partial(theirs, True))
    bobs = seconds["bob.measure"] = best_time(partial(theirs, False))
    return [[name, work, duration(time), f"{time / bobs:.2f}"] for work, time in seconds.items()]


def main() -> None:
    generator = np.random.default_rng(0)

    def drawn(same: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        noise = generator.standard_normal(same.shape, np.float32)
        return noise + np.float32(SEPARATION) * same, same

    shown = np.arange(PROBES) % ENROLLED
    pairs = generator.integers(PEOPLE, size=(PAIRS, 2))
    pairs[:GENUINE_PAIRS, 1] = pairs[:GENUINE_PAIRS, 0]
    rows = [
        *rows_for("Probes by people", *drawn(shown[:, None] == np.arange(ENROLLED)), shown),
        *rows_for("A list of pairs", *drawn(pairs[:, 0] == pairs[:, 1]), pairs),
    ]
    print("## Ten million scores\n")
    print(markdown_table(["Scores", "Measured by", "Time", "Ratio"], rows))


if __name__ == "__main__":
    main()
