"""The digest is a formula, so these tests call it directly."""

import hashlib
import os
import tempfile
import threading
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from facebench.digests import content_digest, digest


@dataclass
class Setting:
    value: object
    label: str = field(default="", compare=False)


@dataclass
class Dependent:
    value: object
    scratch: object = None

    def depends_on(self):
        return self.value


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
WRAPPERS = st.sampled_from(
    [
        lambda value: [0, value],
        lambda value: (value,),
        lambda value: {"key": value},
        lambda value: Setting(value),
        lambda value: Dependent(value),
        lambda value: lambda: value,
    ]
)


@settings(max_examples=200)
@given(LEAVES, LEAVES, st.lists(WRAPPERS, max_size=4))
def test_a_value_counts_however_deep_it_lies(one, other, wrappers):
    are_equal = repr(one) == repr(other)
    for wrap in wrappers:
        one, other = wrap(one), wrap(other)
    assert digest(one) == digest(deepcopy(one))
    assert (digest(one) == digest(other)) == are_equal


@given(arrays(np.uint8, array_shapes(min_dims=2, max_side=12)), st.integers(0))
def test_each_element_of_an_array_counts_and_so_do_its_shape_and_type(array, place):
    changed = array.copy()
    changed.flat[place % array.size] ^= 1
    others = [changed, array.ravel(), array.view(np.int8), array.tobytes()]
    assert digest(array) not in map(digest, others)
    assert digest(array) == digest(np.asfortranarray(array))


def test_large_arrays_and_text_count_in_full():
    zeros = np.zeros(100_000)
    assert digest(zeros) != digest(np.where(np.arange(100_000) == 50_000, 1e-300, zeros))
    assert digest(np.array(["a", "bc"])) == digest(np.array(["a", "bc", "longer"])[:2])
    assert digest(np.array(["a", "bc"])) != digest(np.array(["ab", "c"]))
    assert digest(np.empty((0, 2))) != digest(np.empty((0, 3)))


@given(st.binary(), st.sampled_from(["edit", "rename", "add", "remove"]))
def test_each_change_to_a_folder_counts_but_its_place_does_not(content, change):
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "one/inner/weights")
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
        before = digest(Path(scratch, "one"))
        folder = Path(scratch, "one").rename(Path(scratch, "two"))
        assert digest(folder) == before
        file = folder / "inner/weights"
        {
            "edit": lambda: file.write_bytes(content + b"\0"),
            "rename": lambda: file.rename(file.with_name("other")),
            "add": file.with_name("other").touch,
            "remove": file.unlink,
        }[change]()
        assert digest(folder) != before


def test_an_edit_counts_though_it_keeps_the_size_and_time(tmp_path):
    digests = set()
    for content in "012":
        (tmp_path / "weights").write_text(content)
        os.utime(tmp_path / "weights", (0, 0))
        digests.add(digest(tmp_path / "weights"))
    assert len(digests) == 3


def test_parts_do_not_run_together_and_labels_and_the_order_of_a_set_do_not_count():
    assert digest(b"ab", b"c") != digest(b"a", b"bc")
    assert digest(Setting(1, "one")) == digest(Setting(1, "other")) != digest(Dependent(1))
    assert digest(Dependent(1, "one")) == digest(Dependent(1, "other"))
    assert digest({0, 8}) == digest({8, 0}) != digest({0})


def test_what_cannot_be_read_is_never_taken_as_unchanged():
    lock = threading.Lock()
    assert digest(lock) != digest(lock)


def test_the_digests_that_saved_files_hold_stay_the_same(tmp_path):
    def sha256(content):
        return hashlib.sha256(content).hexdigest()

    assert digest(["ann", 1], b"\0") == sha256(rb"(['ann', 1], b'\x00')")
    (tmp_path / "w").write_bytes(b"weights")
    assert content_digest(tmp_path / "w") == sha256(b"weights")
    assert content_digest(tmp_path) == sha256(f"([('w', '{sha256(b'weights')}')],)".encode())
