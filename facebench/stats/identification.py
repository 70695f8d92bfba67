"""Identification and verification measures, all from one matrix of scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facebench.stats.tally import Tally
from facebench.stats.thresholds import Impostors, equal_error_factors, equal_error_point


@dataclass(frozen=True)
class Scores:
    """How well each test image matches each enrolled person; higher is better.

    Among equal scores the earlier person ranks first. Images of people who are not enrolled
    count towards the open-set rates alone. A score of -inf, which an image with no face has for
    everyone, is at no rank and is never accepted.
    """

    values: np.ndarray  # (images, enrolled)
    person: np.ndarray  # (images,) who each image shows, from 0 to `people`
    enrolled: np.ndarray  # (enrolled,) the person of each column
    people: int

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
        return self._averaged(
            self._per_person(cost), np.count_nonzero(self._others), len(self.enrolled) - 1
        )

    def within_ranks(self, ranks: Sequence[int]) -> Tally:
        """The CMC curve: how often the right person is among the first k."""
        return self._rates([self._rank <= rank for rank in ranks])

    @cached_property
    def impostors(self) -> Impostors:
        """Known people's scores for everyone else. Each involves both of those people."""

        def reaching(threshold: float) -> np.ndarray:
            accepted = self._closed >= threshold
            np.put_along_axis(accepted, self._column, False, axis=1)
            as_enrolled = np.bincount(self.enrolled, accepted.sum(0, np.int32), self.people)
            return self._per_person(_count(accepted)) + as_enrolled

        involving = self.tested * (len(self.enrolled) - 1) + self._others
        return Impostors(self._impostors, involving, reaching, people_each=2)

    @cached_property
    def strangers(self) -> Impostors:
        """The best score of each image of a stranger."""
        best, who = self._best_of_strangers, self.person[~self.known]
        return Impostors(np.sort(best), np.bincount(who), lambda at: np.bincount(who, best >= at))

    def verification_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """The ROC curve: genuine scores accepted, at the threshold for each false-accept rate.

        A group's thresholds are `set_on` the impostor scores of all groups.
        """
        return (set_on or self.impostors).at_rates(rates, self._genuine, self._rates)

    def verification_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The impostor scores that pass the same thresholds."""
        tries = self.tested * (len(self.enrolled) - 1)
        others = np.ones(self._closed.shape, bool)
        np.put_along_axis(others, self._column, False, axis=1)

        def tally(accepted: np.ndarray) -> Tally:
            per_probe = accepted.reshape(len(rates), len(self._truth), -1).sum(axis=2)
            return Tally.rate(np.array([self._per_person(each) for each in per_probe]), tries)

        return set_on.at_rates(rates, self._closed[others], tally)

    def open_set_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """Known people accepted and named rightly, while few enough strangers are accepted."""
        named = np.where(self._rank == 1, self._genuine, -np.inf)
        return (set_on or self.strangers).at_rates(rates, named, self._rates)

    def open_set_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The strangers' images that pass the same thresholds."""
        who = self.person[~self.known]

        def tally(accepted: np.ndarray) -> Tally:
            hits = np.array([np.bincount(who, each, self.people) for each in accepted])
            return Tally.rate(hits, np.bincount(who, minlength=self.people))

        return set_on.at_rates(rates, self._best_of_strangers, tally)

    def equal_error(self) -> Tally:
        """Where the ROC curve, its points joined by straight lines, has FAR = FRR."""
        ascending = np.sort(self._genuine)
        threshold, part = equal_error_point(ascending, self._impostors)
        genuine = (self._genuine > threshold) + part * (self._genuine == threshold)
        anyone = _count(self._closed > threshold) + part * _count(self._closed == threshold)
        false_accepts = (anyone - genuine) / (len(self.enrolled) - 1)
        errors = np.array([1 - genuine, false_accepts])
        luck = np.array(equal_error_factors(ascending, self._impostors, threshold)) @ errors
        return Tally.rate(self._per_person(luck), self.tested).moved_to(errors.mean())

    def false_accepts(self, accepted: np.ndarray) -> Tally:
        """Strangers' images that are `accepted` as someone else.

        If no image shows a stranger, each stands in for one, as if its person were not enrolled.
        """
        stranger = self.known if self.known.all() else ~self.known
        who = self.person[stranger]
        tries = np.bincount(who, minlength=self.people)
        return Tally.rate(np.bincount(who, accepted[stranger], self.people), tries)

    def false_rejects(self, accepted: np.ndarray) -> Tally:
        """Known people's images that are not both `accepted` and named rightly."""
        named = (self._rank == 1) & accepted[self.known]
        return Tally.rate(self._per_person(~named), self.tested)

    @cached_property
    def _is_enrolled(self) -> np.ndarray:
        return np.bincount(self.enrolled, minlength=self.people) > 0

    @cached_property
    def _closed(self) -> np.ndarray:
        return self.values if self.known.all() else self.values[self.known]

    @cached_property
    def _best_of_strangers(self) -> np.ndarray:
        return self.values[~self.known].max(axis=1)

    @cached_property
    def _truth(self) -> np.ndarray:
        return self.person[self.known]

    @cached_property
    def _best_column(self) -> np.ndarray:
        return self._closed.argmax(axis=1)

    @cached_property
    def _decided(self) -> np.ndarray:
        return self.enrolled[self._best_column]

    @cached_property
    def _mistaken(self) -> np.ndarray:
        """Whether each image was taken for someone else, and not for nobody."""
        best = self._closed[np.arange(len(self._truth)), self._best_column]
        return (self._rank > 1) & (best > -np.inf)

    @cached_property
    def _column(self) -> np.ndarray:
        column = np.zeros(self.people, dtype=int)
        column[self.enrolled] = np.arange(len(self.enrolled))
        return column[self._truth, None]

    @cached_property
    def _genuine(self) -> np.ndarray:
        return np.take_along_axis(self._closed, self._column, axis=1)[:, 0]

    @cached_property
    def _impostors(self) -> np.ndarray:
        impostors = self._without_genuine().ravel()
        impostors.sort()
        return impostors[len(self._truth) :]

    @cached_property
    def _rank(self) -> np.ndarray:
        genuine, earlier = self._genuine[:, None], np.arange(len(self.enrolled)) < self._column
        ahead = _count((self._closed > genuine) | ((self._closed == genuine) & earlier))
        return np.where(self._genuine > -np.inf, 1 + ahead, np.inf)

    @cached_property
    def _others(self) -> np.ndarray:
        """For each enrolled person, the test images of everyone else."""
        return self._is_enrolled * (len(self._truth) - self.tested)

    def _without_genuine(self) -> np.ndarray:
        """A copy of the known people's rows, as if each were not enrolled."""
        scores = self._closed.copy()
        np.put_along_axis(scores, self._column, -np.inf, axis=1)
        return scores

    def _per_person(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._truth, values, self.people)

    def _rates(self, hits: Iterable[np.ndarray]) -> Tally:
        return Tally.rate(np.array([self._per_person(hit) for hit in hits]), self.tested)

    def _averaged(self, sums: np.ndarray, count: int | np.integer, chances: int) -> Tally:
        present = self.tested > 0
        return Tally(sums / count, present / present.sum(), len(self._truth) * chances)


def _count(marks: np.ndarray) -> np.ndarray:
    """How many each row has. Counting packed bits is several times as fast as summing."""
    return np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1, dtype=int)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
