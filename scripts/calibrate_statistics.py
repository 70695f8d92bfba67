"""Measures how often intervals cover the truth, and how often equal methods get a verdict.

    python scripts/calibrate_statistics.py [DATA ...]

Each data set, and a synthetic one, stands for a whole population, whose true rates are thus known.
Many small studies draw their people from it. The exit status is 1 if a promise is broken.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import normalize

from facebench.data.kinds import source_class
from facebench.stats.identification import Scores
from facebench.stats.inference import ALPHA, LEAST_REPEATS, exceeds, interval
from facebench.stats.pairs import PairScores
from facebench.stats.tally import Tally
from facebench.stats.thresholds import most_accurate_threshold

LEAST_COVERAGE, MOST_VERDICTS = 0.92, 0.07
FEATURES = 60
ENROLLED = 3  # images of each person

Generator = np.random.Generator


class Result(NamedTuple):
    """None where a setting does not measure it."""

    coverage: float | None
    verdicts: float | None

    @property
    def holds(self) -> bool:
        covers = self.coverage is None or self.coverage >= LEAST_COVERAGE
        return covers and (self.verdicts is None or self.verdicts <= MOST_VERDICTS)

    def __str__(self) -> str:
        return " / ".join("-" if rate is None else f"{100 * rate:.1f}" for rate in self)


@dataclass(frozen=True)
class Population:
    name: str
    features: np.ndarray  # (people, images, features)
    seed: int

    @classmethod
    def synthetic(cls, seed: int) -> Self:
        """A few features matter most, as with faces, and a few people vary far more than most."""
        generator = np.random.default_rng(seed)
        centres = generator.normal(size=(600, 1, FEATURES))
        spreads = generator.lognormal(-0.1, 0.35, (600, 1, 1))
        images = generator.normal(centres, spreads, (600, 10, FEATURES))
        return cls("Synthetic", images / np.sqrt(np.arange(1, FEATURES + 1)), seed)

    @classmethod
    def load(cls, path: Path, seed: int) -> Self:
        faces, generator = source_class(path)(path).load(), np.random.default_rng(seed)
        rows = PCA(FEATURES, random_state=seed).fit_transform(normalize(faces.data))
        own = [generator.permutation(rows[faces.labels == who]) for who in faces.people]
        own = [images for images in own if len(images) > ENROLLED + 1]
        if len(own) < 10:
            sys.exit(f"{path} needs ten people with {ENROLLED + 2} images or more")
        fewest = min(map(len, own))
        return cls(path.stem, np.array([images[:fewest] for images in own]), seed)

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def projections(self) -> np.ndarray:
        """(fits, people): each person's error rate after each of many random projections."""
        matrices = np.random.default_rng(self.seed).normal(size=(200, FEATURES, FEATURES // 3))
        return np.array([_error_rates(self.features @ matrix) for matrix in matrices])

    @cached_property
    def discriminants(self) -> np.ndarray:
        """The features of a good method. It is fixed, so it may as well have seen everyone."""
        people, images, _ = self.features.shape
        rows, labels = self.features.reshape(-1, FEATURES), np.arange(people).repeat(images)
        projected = LinearDiscriminantAnalysis().fit_transform(rows, labels)
        return projected.reshape(people, images, -1)

    @cached_property
    def two_percent(self) -> tuple[np.ndarray, float]:
        """As many discriminants as err on nearest to 2% of pairs, and their best threshold."""
        generator, choices = np.random.default_rng(self.seed), []
        for count in range(2, self.discriminants.shape[-1] + 1, 2):
            features = self.discriminants[..., :count]
            pairs = _pairs(features, np.arange(len(self)), 20_000, generator)
            threshold = most_accurate_threshold(pairs.values[pairs.same], pairs.values[~pairs.same])
            choices.append((abs(pairs.error(threshold).value - 0.02), count, threshold))
        _, count, threshold = min(choices)
        return self.discriminants[..., :count], threshold


def random_fits(
    people: int, repeats: int, population: Population, generator: Generator, studies: int
) -> Result:
    """Two random projections that differ only in their draws."""
    rates, tries = population.projections, np.full(people, population.features.shape[1] - ENROLLED)

    def method(who: np.ndarray) -> Tally:
        fits = rates[generator.integers(len(rates), size=repeats)][:, who]
        mean = Tally.rate(fits.mean(axis=0) * tries, tries)
        return replace(mean, by_repeat=fits.mean(axis=1), has_random_fit=True)

    drawn = generator.integers(len(population), size=(studies, people))
    sides = [(method(who), method(who)) for who in drawn]
    if repeats < LEAST_REPEATS:  # Then no interval is given.
        return Result(None, _verdicts(sides))
    return Result(_coverage([first for first, _ in sides], rates.mean()), _verdicts(sides))


def different_people(
    sizes: tuple[int, int], population: Population, generator: Generator, studies: int
) -> Result:
    """Two groups from one population, under a poor method and under a good one."""
    is_first, probes = np.arange(sum(sizes)) < sizes[0], population.features.shape[1] - ENROLLED
    results = []
    for rates in (population.projections[0], _error_rates(population.discriminants)):
        sides = []
        for drawn in generator.choice(rates, (studies, sum(sizes))):
            first, second = is_first * probes, ~is_first * probes
            sides.append((Tally.rate(drawn * first, first), Tally.rate(drawn * second, second)))
        results.append(Result(None, _verdicts(sides)))
    return _worst(results)


def unequal_images(
    people: int, population: Population, generator: Generator, studies: int
) -> Result:
    """Most people have a probe or two, and a few have hundreds, as in LFW."""
    results = []
    for rates in (population.projections.mean(axis=0), _error_rates(population.discriminants)):
        sides = []
        for _ in range(studies):
            tries = np.minimum(1 + generator.pareto(0.8, people), 500).astype(int)
            # Each method finds its own people hard, which is the worst case for a paired test.
            first, second = generator.binomial(tries, generator.choice(rates, (2, people)))
            sides.append((Tally.rate(first, tries), Tally.rate(second, tries)))
        coverage = _coverage([first for first, _ in sides], rates.mean())
        results.append(Result(coverage, _verdicts(sides)))
    return _worst(results)


def few_errors_in_pairs(
    people: int, population: Population, generator: Generator, studies: int
) -> Result:
    features, threshold = population.two_percent
    measures: list[Callable[[PairScores], Tally]] = [
        lambda pairs: pairs.error(threshold),
        lambda pairs: pairs.false_accepts(threshold),
        lambda pairs: pairs.false_rejects(threshold),
        lambda pairs: pairs.area_under_roc(),
        lambda pairs: pairs.equal_error(),
        lambda pairs: pairs.verification_rates([0.01]).point(0),
    ]
    everyone = _pairs(features, np.arange(len(population)), 100_000, generator)
    drawn = generator.integers(len(population), size=(studies, people))
    lists, results = [_pairs(features, who, 600, generator) for who in drawn], []
    for measure in measures:
        tallies = [measure(pairs) for pairs in lists]
        coverage = _coverage(tallies, float(measure(everyone).value))
        results.append(Result(coverage, _verdicts(list(pairwise(tallies)))))
    return _worst(results)


def shared_threshold(population: Population, generator: Generator, studies: int) -> Result:
    """Two groups of 20 enrolled people and 8 strangers: 112 probes of strangers just resolve 1%."""
    if len(population) < 500:  # Galleries cannot repeat a person, so they need many to draw from.
        return Result(None, None)
    person = np.arange(56).repeat(population.features.shape[1] - ENROLLED)
    by_study = []
    for _ in range(studies):
        chosen = population.features[generator.choice(len(population), 56, replace=False)]
        values = _cosines(chosen)[:, :40]
        whole, *groups = (
            Scores.of(values[kept], person[kept], np.arange(40), 56)
            for kept in (person >= 0, person % 2 == 0, person % 2 == 1)
        )
        by_study.append([_rates_of_group(group, whole) for group in groups])
    results = []
    for measure in range(5):
        sides = [(first[measure], second[measure]) for first, second in by_study]
        truth = float(np.mean([tally.value for both in sides for tally in both]))
        results.append(Result(_coverage([first for first, _ in sides], truth), _verdicts(sides)))
    return _worst(results)


SETTINGS: dict[str, Callable[[Population, Generator, int], Result]] = {
    **{
        f"Random fits: {people} people, {repeats} repeats": partial(random_fits, people, repeats)
        for people, repeats in [(200, 2), (40, 3), (200, 3), (200, 5), (200, 10)]
    },
    "Groups at one threshold": shared_threshold,
    "Different people: 6 against 54": partial(different_people, (6, 54)),
    "Different people: 20 against 20": partial(different_people, (20, 20)),
    **{f"Unequal images: {people} people": partial(unequal_images, people) for people in (40, 200)},
    **{f"Pairs: {people} people": partial(few_errors_in_pairs, people) for people in (10, 20, 40)},
}


def _cosines(features: np.ndarray) -> np.ndarray:
    """Of each person's later images, in turn, with the mean of everyone's first ones."""
    probes = features[:, ENROLLED:].reshape(-1, features.shape[-1])
    return normalize(probes) @ normalize(features[:, :ENROLLED].mean(axis=1)).T


def _error_rates(features: np.ndarray) -> np.ndarray:
    named = _cosines(features).argmax(axis=1).reshape(len(features), -1)
    return np.mean(named != np.arange(len(features))[:, None], axis=1)


def _rates_of_group(group: Scores, whole: Scores) -> list[Tally]:
    curves = (
        group.verification_rates([0.01], whole.impostors),
        group.verification_false_accepts([0.01], whole.impostors),
        group.open_set_rates([0.01], whole.strangers),
        group.open_set_false_accepts([0.01], whole.strangers),
    )
    return [*(curve.point(0) for curve in curves), group.equal_error()]


def _pairs(features: np.ndarray, who: np.ndarray, each: int, generator: Generator) -> PairScores:
    """Some `each` pairs of each kind. Someone who is drawn twice is never their own impostor."""
    people, images = len(who), features.shape[1]
    first = generator.integers(people, size=2 * each)
    same = np.arange(2 * each) < each
    second = np.where(same, first, generator.integers(people, size=2 * each))
    image = generator.integers(images, size=2 * each)
    other = (image + generator.integers(1, images, size=2 * each)) % images
    one, two = features[who[first], image], features[who[second], other]
    values = np.vecdot(one, two) / np.sqrt(np.vecdot(one, one) * np.vecdot(two, two))
    kept = same | (who[first] != who[second])
    return PairScores(values[kept], same[kept], np.c_[first, second][kept], people)


def _coverage(tallies: Sequence[Tally], truth: float) -> float:
    lows, highs = np.transpose([interval(tally) for tally in tallies])
    return float(np.mean((lows <= truth + 1e-12) & (truth - 1e-12 <= highs)))


def _verdicts(sides: Sequence[tuple[Tally, Tally]]) -> float:
    return float(np.mean([exceeds(first, second).p_value < ALPHA for first, second in sides]))


def _worst(results: Sequence[Result]) -> Result:
    coverages = [each.coverage for each in results if each.coverage is not None]
    return Result(min(coverages, default=None), max(each.verdicts or 0 for each in results))


def measured(
    populations: Sequence[Population], studies: int, seed: int
) -> Iterator[tuple[str, list[Result]]]:
    for number, (name, setting) in enumerate(SETTINGS.items()):
        generator = np.random.default_rng([seed, number])
        yield name, [setting(each, generator, studies) for each in populations]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="*", type=Path, help="folders, archives or matrix files")
    parser.add_argument("--studies", type=int, default=1000, help="to simulate in each setting")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    real = [Population.load(path, given.seed) for path in given.data]
    populations = [Population.synthetic(given.seed), *real]
    promised, holds = f"≥ {100 * LEAST_COVERAGE:.0f} / ≤ {100 * MOST_VERDICTS:.0f}", True
    names = " | ".join(each.name for each in populations)
    print(f"| Coverage / false verdicts (%) | Promised | {names} |")
    print("|---" * (2 + len(populations)) + "|")
    for name, results in measured(populations, given.studies, given.seed):
        cells = (str(each) if each.holds else f"**{each}**" for each in results)
        print(f"| {name} | {promised} | {' | '.join(cells)} |", flush=True)
        holds &= all(each.holds for each in results)
    sys.exit(not holds)


if __name__ == "__main__":
    main()
