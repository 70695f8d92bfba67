"""Identification and verification measures, from each probe's search of a gallery."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from facebench.stats.searches import Searches
from facebench.stats.tally import Tally
from facebench.stats.thresholds import Ascending, Impostors, equal_error_factors, equal_error_point


@dataclass(frozen=True)
class Scores:
    """How well each test image matches each enrolled person; higher is better.

    Images of people who are not enrolled count towards the open-set rates alone. A score of -inf,
    which an image with no face has for everyone, is at no rank and is never accepted.
    """

    searches: Searches
    person: np.ndarray  # (images,) who each image shows, from 0 to `people`
    enrolled: np.ndarray  # the person of each column; a large gallery's others need no number
    people: int

    @classmethod
    def of(cls, values: np.ndarray, person: np.ndarray, enrolled: np.ndarray, people: int) -> Self:
        """From a table with a row for each image, and a column for each of the `enrolled`."""
        column = np.full(people, -1)
        column[enrolled] = np.arange(len(enrolled))
        return cls(Searches.of(values, column[person]), person, enrolled, people)

    @cached_property
    def gallery_size(self) -> int:
        return int(self.searches.enrolled.max())

    @cached_property
    def known(self) -> np.ndarray:
        return self._is_enrolled[self.person]

    @cached_property
    def tested(self) -> np.ndarray:
        """Test images of each enrolled person."""
        return self._per_person(np.ones(len(self._truth)))

    @cached_property
    def correct(self) -> np.ndarray:
        return self._per_person(self._rank == 1)

    def error(self) -> Tally:
        return Tally.rate(self.tested - self.correct, self.tested)

    def detection_rates(self) -> np.ndarray:
        """P_D of each person (Yeom's equation 10); NaN without test images."""
        return _ratio(self.correct, self.tested)

    def false_alarm_rates(self) -> np.ndarray:
        """P_FA of each person (Yeom's equation 11); NaN if not enrolled."""
        alarms = np.bincount(self._decided, self._mistaken, self.people)
        return _ratio(alarms, self._others)

    def detection(self) -> Tally:
        """P_D, averaged over people."""
        return self._averaged(
            np.nan_to_num(self.detection_rates()), np.count_nonzero(self.tested), 1
        )

    def false_alarm(self) -> Tally:
        """P_FA, averaged over people. An alarm is charged to the person in the image."""
        cost = np.nan_to_num(_ratio(self._mistaken, self._others[self._decided]))
        # Everyone who is enrolled can be falsely named, unless all of the images are their own.
        exposed = self.gallery_size - int(np.count_nonzero(self.tested) == 1)
        return self._averaged(self._per_person(cost), exposed, self.gallery_size - 1)

    def failures_to_acquire(self) -> Tally:
        """The images, of strangers too, that have no score."""
        return self._of_images(np.ones(len(self.person), bool), self.searches.best == -np.inf)

    def within_ranks(self, ranks: Sequence[int]) -> Tally:
        """The CMC curve: how often the right person is among the first k."""
        return self._rates([self._rank <= rank for rank in ranks])

    @cached_property
    def impostors(self) -> Impostors:
        """Known people's scores for everyone else. Each involves both of those people.

        In a large gallery, where each of the enrolled has a tiny part, only the probe's counts.
        """
        searches = self._closed

        def as_probe(threshold: float) -> np.ndarray:
            return self._per_person(searches.false_matches(threshold, ties=1))

        def on_either_side(threshold: float) -> np.ndarray:
            accepted = searches.highest >= threshold
            as_enrolled = np.bincount(self.enrolled, accepted.sum(0, np.int32), self.people)
            return self._per_person(accepted.sum(1, np.int32)) + as_enrolled

        if not searches.is_whole:
            return Impostors(self._impostors, self._tries, as_probe)
        return Impostors(self._impostors, self._tries + self._others, on_either_side, people_each=2)

    @cached_property
    def strangers(self) -> Impostors:
        """The best score of each image of a stranger."""
        best, who = self.searches.best[~self.known], self.person[~self.known]
        return Impostors(np.sort(best), np.bincount(who), lambda at: np.bincount(who, best >= at))

    def verification_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """The ROC curve: genuine scores accepted, at the threshold for each false-accept rate.

        A group's thresholds are `set_on` the impostor scores of all groups.
        """
        return self._accepted(self._closed.genuine, rates, set_on or self.impostors)

    def verification_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The impostor scores that pass the same thresholds."""

        def tally(threshold: float) -> Tally:
            return Tally.rate(self._per_person(self._closed.false_matches(threshold)), self._tries)

        return set_on.at_rates(rates, self._impostors, tally)

    def open_set_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """Known people accepted and named rightly, while few enough strangers are accepted."""
        named = np.where(self._rank == 1, self._closed.genuine, -np.inf)
        return self._accepted(named, rates, set_on or self.strangers)

    def open_set_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The strangers' images that pass the same thresholds."""

        def tally(threshold: float) -> Tally:
            return self._of_images(~self.known, self.searches.best > threshold)

        return set_on.at_rates(rates, self.strangers.scores, tally)

    def equal_error(self) -> Tally:
        """Where the ROC curve, its points joined by straight lines, has FAR = FRR."""
        scores, ascending = self._closed.genuine, np.sort(self._closed.genuine)
        threshold, part = equal_error_point(ascending, self._impostors)
        genuine = (scores > threshold) + part * (scores == threshold)
        false_accepts = self._closed.false_matches(threshold, part) / (self.gallery_size - 1)
        errors = np.array([1 - genuine, false_accepts])
        luck = np.array(equal_error_factors(ascending, self._impostors, threshold)) @ errors
        return Tally.rate(self._per_person(luck), self.tested).moved_to(errors.mean())

    def false_accepts(self, accepted: np.ndarray) -> Tally:
        """Strangers' images that are `accepted` as someone else.

        If no image shows a stranger, each stands in for one, as if its person were not enrolled.
        """
        return self._of_images(self.known if self.known.all() else ~self.known, accepted)

    def false_rejects(self, accepted: np.ndarray) -> Tally:
        """Known people's images that are not both `accepted` and named rightly."""
        named = (self._rank == 1) & accepted[self.known]
        return Tally.rate(self._per_person(~named), self.tested)

    @cached_property
    def _is_enrolled(self) -> np.ndarray:
        return np.bincount(self.enrolled, minlength=self.people) > 0

    @cached_property
    def _closed(self) -> Searches:
        return self.searches if self.known.all() else self.searches.part(self.known)

    @cached_property
    def _truth(self) -> np.ndarray:
        return self.person[self.known]

    @cached_property
    def _decided(self) -> np.ndarray:
        return self.enrolled[self._closed.best_column]

    @cached_property
    def _mistaken(self) -> np.ndarray:
        """Whether each image was taken for someone else, and not for nobody."""
        return (self._rank > 1) & (self._closed.best > -np.inf)

    @cached_property
    def _impostors(self) -> Ascending:
        return self._closed.impostors()

    @property
    def _rank(self) -> np.ndarray:
        return self._closed.rank

    @property
    def _tries(self) -> np.ndarray:
        """The impostor scores of each person's images."""
        return self.tested * (self.gallery_size - 1)

    @cached_property
    def _others(self) -> np.ndarray:
        """For each enrolled person, the test images of everyone else."""
        return self._is_enrolled * (len(self._truth) - self.tested)

    def _accepted(self, scores: np.ndarray, rates: Sequence[float], set_on: Impostors) -> Tally:
        def tally(threshold: float) -> Tally:
            return Tally.rate(self._per_person(scores > threshold), self.tested)

        return set_on.at_rates(rates, np.sort(scores), tally)

    def _of_images(self, counted: np.ndarray, hits: np.ndarray) -> Tally:
        who = self.person[counted]
        tries = np.bincount(who, minlength=self.people)
        return Tally.rate(np.bincount(who, hits[counted], self.people), tries)

    def _per_person(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._truth, values, self.people)

    def _rates(self, hits: Iterable[np.ndarray]) -> Tally:
        return Tally.rate(np.array([self._per_person(hit) for hit in hits]), self.tested)

    def _averaged(self, sums: np.ndarray, count: int | np.integer, chances: int) -> Tally:
        present = self.tested > 0
        return Tally(sums / count, present / present.sum(), len(self._truth) * chances)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
