import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from facebench import Defocus, GaussianBlur, Motion, NearestNeighbor
from facebench.threads import share_out


def parts_of(count, least, limit):
    parts = []
    with threadpool_limits(limit):
        share_out(lambda part: parts.append((part.start, part.stop)), count, least)
    return sorted(parts)


def test_work_is_divided_as_far_as_the_limit_and_its_size_allow():
    assert parts_of(10, least=1, limit=3) == [(0, 3), (3, 6), (6, 10)]
    assert parts_of(10, least=4, limit=3) == [(0, 5), (5, 10)]
    assert parts_of(10, least=6, limit=3) == parts_of(10, least=1, limit=1) == [(0, 10)]


def test_parts_run_at_the_same_time_and_an_error_in_any_is_raised():
    both = threading.Barrier(2, timeout=30)

    def work(part):
        both.wait()
        if part.start:
            raise MemoryError

    with threadpool_limits(2), pytest.raises(MemoryError):
        share_out(work, 2, least=1)


def on_one_and_three_threads(work):
    for limit in (1, 3):
        with threadpool_limits(limit):
            yield work()


@pytest.mark.parametrize("blur", [GaussianBlur(1), Motion(20, 45), Defocus(8)])
def test_blur_is_the_same_on_any_number_of_threads(blur):
    images = np.random.default_rng(0).uniform(0, 255, (41, 112, 92))
    assert_array_equal(*on_one_and_three_threads(lambda: blur.transform(images)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("people", [5, 60])
def test_chi_square_is_the_same_on_any_number_of_threads(people):
    rows = np.random.default_rng(0).poisson(1.0, (70, 20_000)).astype(float)
    nearest = NearestNeighbor("chi_square").fit(rows[:60], np.arange(60) % people)
    assert_array_equal(*on_one_and_three_threads(lambda: nearest.class_scores(rows[60:])))
