"""However a matrix is laid out, it gives upright faces or a refusal."""

import numpy as np
import pytest

from facebench import FacebenchError

FLATTENED = {
    "rows": lambda images: images.reshape(len(images), -1),
    "columns": lambda images: np.array([image.ravel("F") for image in images]),
}


@pytest.mark.parametrize("size", [(40, 60), (18, 24), (32, 32), (48, 42)])
@pytest.mark.parametrize("order", FLATTENED)
@pytest.mark.parametrize("suffix", ["mat", "npz"])
def test_the_pixels_give_the_shape_and_the_order(load_arrays, few, size, order, suffix):
    images, labels = few(size)
    arrays = {"X": FLATTENED[order](images), "y": labels}
    for shape in (None, size, size[::-1]):
        assert np.array_equal(load_arrays(suffix, arrays, shape=shape).images, images)


def test_a_setting_that_would_give_stripes_is_refused(load_arrays, few):
    images, labels = few((40, 60))
    arrays = {"X": FLATTENED["columns"](images), "y": labels}
    for settings in ({"shape": [48, 50]}, {"shape": [40, 60], "order": "rows"}):
        with pytest.raises(FacebenchError, match=r"would be stripes .* Remove data\.shape"):
            load_arrays("mat", arrays, **settings)
    assert np.array_equal(
        load_arrays("mat", arrays, order="rows").images, images.transpose(0, 2, 1)
    )


def test_without_symmetry_the_user_must_say_which_way_is_up(load_arrays, few):
    images, labels = few((40, 60))
    corners = images[:, 5:35, :20]
    arrays = {"X": FLATTENED["rows"](corners), "y": labels}
    with pytest.raises(FacebenchError, match=r"data\.order to rows if they are 20 wide"):
        load_arrays("mat", arrays)
    assert np.array_equal(load_arrays("mat", arrays, order="rows").images, corners)


@pytest.mark.parametrize("suffix", ["mat", "npz"])
@pytest.mark.parametrize("order", FLATTENED)
def test_square_faces_off_the_middle_never_load_sideways(load_arrays, few, suffix, order):
    images, labels = few((48, 40))
    shifted = images[:, :, 8:]
    arrays = {"X": FLATTENED[order](shifted), "y": labels}
    try:
        faces = load_arrays(suffix, arrays)
    except FacebenchError as refusal:
        faces = load_arrays(suffix, arrays, order=order if "data.order" in str(refusal) else None)
    assert np.array_equal(faces.images, shifted)


@pytest.mark.parametrize(("suffix", "axis"), [("npz", 0), ("mat", -1)])
def test_patterns_that_are_no_faces_are_not_turned(load_arrays, suffix, axis):
    generator, labels = np.random.default_rng(0), np.arange(16) // 4
    noise = generator.integers(0, 10, (16, 16, 16), np.uint8)
    speckled = generator.integers(0, 240, (4, 16, 16), np.uint8)[labels] + noise
    stack = {"X": np.moveaxis(speckled, 0, axis), "y": labels}
    assert np.array_equal(load_arrays(suffix, stack).images, speckled)
    ramps = noise + np.arange(0, 160, 10, np.uint8)
    flat = {"X": FLATTENED["rows"](ramps), "y": labels}
    with pytest.raises(FacebenchError, match=r"data\.order"):  # They show runs, and no way up.
        load_arrays(suffix, flat)


def test_stripes_made_before_saving_are_refused(load_arrays, few):
    images, labels = few()
    with pytest.raises(FacebenchError, match="holds stripes"):
        load_arrays("npz", {"X": images.reshape(36, 46, 56), "y": labels})
    with pytest.raises(FacebenchError, match=r"runs of 46 pixels.*not a pixel"):
        load_arrays(
            "npz", {"X": np.c_[FLATTENED["rows"](images), labels, labels, labels], "y": labels}
        )


def test_a_missing_pixel_does_not_shear_the_images(load_arrays, few):
    images, labels = few((32, 32))  # 1,023 values would also fold to 31x33.
    with pytest.raises(FacebenchError, match=r"runs of 32 pixels.*missing"):
        load_arrays("npz", {"X": FLATTENED["rows"](images)[:, 1:], "y": labels})


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2), (0, 3, 2, 1)])
def test_flat_colour_images_unfold(load_arrays, few, axes):
    grey, labels = few((36, 42))
    images = (grey[..., None] * [1, 0.8, 0.6]).astype(np.uint8)
    rows = images.transpose(axes).reshape(36, -1)
    with pytest.raises(FacebenchError, match=r"three colours.*data\.shape"):
        load_arrays("npz", {"X": rows, "y": labels})
    faces = load_arrays("npz", {"X": rows, "y": labels}, color=True, shape=[36, 42])
    assert np.array_equal(faces.images, images)


@pytest.mark.parametrize("suffix", ["mat", "npz"])
@pytest.mark.parametrize("axis", [0, -1])
def test_the_images_settle_a_tie_between_axes(load_arrays, few, suffix, axis):
    images, labels = few((36, 36))
    assert np.array_equal(
        load_arrays(suffix, {"X": np.moveaxis(images, 0, axis), "y": labels}).images, images
    )
    unlabelled = {"faces": np.moveaxis(FLATTENED["rows"](images), 0, axis)}
    with pytest.raises(FacebenchError, match=r"data\.per_person"):
        load_arrays(suffix, unlabelled)
    faces = load_arrays(suffix, unlabelled, per_person=6)
    assert np.array_equal(faces.images, images)
    assert faces.labels.tolist() == labels.astype(str).tolist()
