import io
import shutil
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from facebench import Defocus, GaussianBlur, Motion, NearestNeighbor
from facebench.data import loading
from facebench.data.formats.file import File
from facebench.data.sources import Folder
from facebench.errors import FacebenchError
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


def test_callers_on_several_threads_take_turns_to_change_the_limit(monkeypatch):
    monkeypatch.setattr("facebench.threads._allowed", lambda: 2)  # as if both asked at once
    events = []

    def call(caller):
        def work(_):
            events.append(caller)
            time.sleep(0.1)
            events.append(caller)

        share_out(work, 2, least=1)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(call, "ab"))
    assert "".join(events) in ("aaaabbbb", "bbbbaaaa")


def test_linear_algebra_has_one_thread_only_while_work_is_shared():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    during = []
    with threadpool_limits(2):
        share_out(lambda _: during.append(min(blas_threads())), 2, least=1)
        assert (during, blas_threads()) == ([1, 1], {2})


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


@pytest.fixture
def large_images(tmp_path):
    generator = np.random.default_rng(0)
    for number in range(70):
        (person := tmp_path / "set" / f"s{number // 10}").mkdir(parents=True, exist_ok=True)
        pixels = generator.integers(256, size=(160, 160), dtype=np.uint8)
        Image.fromarray(pixels).save(person / f"{number}.png")
    return tmp_path / "set"


@pytest.mark.parametrize("packing", [None, "zip", "tar"])
def test_large_images_load_alike_on_any_number_of_threads(large_images, packing, monkeypatch):
    path = shutil.make_archive(large_images, packing, large_images) if packing else large_images
    prepared, threads = loading._prepared, set()

    def noted(*arguments):
        threads.add(threading.get_ident())
        return prepared(*arguments)

    monkeypatch.setattr(loading, "_prepared", noted)
    filters = list(warnings.filters)
    alone, shared = on_one_and_three_threads(Folder(path, size=(40, 40)).load)
    assert len(threads) > 1
    assert_array_equal(alone.images, shared.images)
    assert_array_equal(alone.origins, shared.origins)
    assert warnings.filters == filters


def test_the_first_damaged_image_is_named_on_any_number_of_threads(large_images):
    for name in ("s1/10.png", "s1/12.png", "s2/25.png"):
        (large_images / name).write_bytes((large_images / name).read_bytes()[:500])
    with threadpool_limits(3), pytest.raises(FacebenchError, match=r"s1/10\.png"):
        Folder(large_images).load()


def test_files_are_read_one_at_a_time_since_an_archive_has_one_position(tmp_path):
    (tmp_path / "both").write_bytes(b"ab")
    contents = {}
    with (tmp_path / "both").open("rb") as archive:

        def read(part):
            def opened():
                archive.seek(part.start)
                time.sleep(0.05)
                return io.BytesIO(archive.read(1))

            contents[part.start] = File("member", lambda: 1, opened).read()

        with threadpool_limits(2):
            share_out(read, 2, least=1)
    assert contents == {0: b"a", 1: b"b"}
