"""What every image operation promises. A kind added to the catalog is tested here by itself."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from facebench import (
    Camera,
    Defocus,
    FacebenchError,
    GaussianNoise,
    Lighting,
    Occlusion,
    PhotonCounting,
    SaltAndPepper,
    Standardize,
    TanTriggs,
    catalog,
)
from facebench.imaging.operation import Augmentation, RandomOperation, grey, rgb

KINDS = [catalog.imported(at)() for at in catalog.STEPS.values() if at.startswith("imaging.")]
OPERATIONS = [
    *(kind for kind in KINDS if not isinstance(kind, Augmentation)),
    *(kind.operations()[-1] for kind in KINDS if isinstance(kind, Augmentation)),
    Defocus(30, border="zero"),
    Lighting(ramp=1, offset=40),
    Occlusion(fill="texture"),
]
every_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=repr)
every_random_operation = pytest.mark.parametrize(
    "operation", [each for each in OPERATIONS if isinstance(each, RandomOperation)], ids=repr
)

pytestmark = pytest.mark.filterwarnings("error")


def applied(operation, images, seeds=None):
    if not isinstance(operation, RandomOperation):
        return operation.transform(images)
    seeds = range(len(images)) if seeds is None else seeds
    return operation.transform(images, [np.random.default_rng(seed) for seed in seeds])


@every_operation
def test_gives_new_floats_and_leaves_its_input_alone(operation, images):
    images.flags.writeable = False
    result = applied(clone(operation).fit(images), images)
    assert result.dtype == np.float64
    assert result.ndim == (2 if operation.is_descriptor else 3)
    assert len(result) == len(images)
    assert not np.shares_memory(result, images)


@every_operation
def test_an_image_gives_the_same_bits_in_any_batch(operation, images):
    images[1] /= 1000
    together = applied(operation, images)
    for chosen in ([0], [1], [3], [4, 2, 1], [3] * 9):
        np.testing.assert_array_equal(applied(operation, images[chosen], chosen), together[chosen])


@every_operation
def test_dtype_and_memory_order_do_not_matter(operation, images):
    expected = applied(operation, images.round())
    for same in (images.round().astype(np.uint8), np.asfortranarray(images.round())):
        np.testing.assert_array_equal(applied(operation, same), expected)


@every_operation
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 3), (40, 30)], ids=str)
def test_awkward_images_give_finite_results_of_the_right_sign(operation, shape):
    images = np.zeros((4, *shape))
    images[1], images[2], images[3, 0, 0] = 255, 0.1, 255
    result = applied(operation, images)
    assert np.isfinite(result).all()
    if not isinstance(operation, Standardize | TanTriggs):
        assert result.min() >= 0


@every_operation
def test_memory_is_little_more_than_the_result(operation):
    images = np.random.default_rng(0).uniform(0, 255, (160, 112, 92))
    applied(operation, images[:1])  # Imports are not the operation's memory.
    tracemalloc.start()
    result = applied(operation, images)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.nbytes + images.nbytes / 2


@every_operation
@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.ones((3, 8)), "shape"),
        (np.ones((0, 8, 8)), "shape"),
        (np.ones((3, 8, 8, 4)), "shape"),
        (np.array([[[1, np.nan]]]), "NaN"),
        (np.array([[[1, np.inf]]]), "infinite"),
    ],
)
def test_refuses_what_is_not_images(operation, images, cause):
    with pytest.raises(FacebenchError, match=cause):
        operation.transform(images)


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in KINDS for name in kind.get_params()], ids=str
)
def test_refuses_a_bad_parameter_by_name(kind, name, images):
    wrong = clone(kind).set_params(**{name: float("nan")})
    with pytest.raises(FacebenchError, match=f"^{name} is"):
        wrong.operations() if isinstance(wrong, Augmentation) else wrong.transform(images)


@every_random_operation
def test_random_operations_draw_afresh_for_each_image(operation, images):
    copies = images[[0] * 20]
    for result in (applied(operation, copies), operation.transform(copies)):
        assert len(np.unique(result, axis=0)) > 10


@every_random_operation
def test_random_state_settles_the_draws(operation, images):
    first, again, other = (
        clone(operation).set_params(random_state=seed).transform(images) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@every_operation
def test_colour_is_kept_or_turned_grey(operation, images):
    if operation.keeps_color:
        if not isinstance(operation, Camera | GaussianNoise | PhotonCounting | SaltAndPepper):
            expected = rgb(applied(operation, images))
            np.testing.assert_allclose(applied(operation, rgb(images)), expected, atol=1e-9)
        red = rgb(images) * [1, 0.2, 0.2]
        assert applied(operation, red)[..., 0].mean() > 1.5 * applied(operation, red)[..., 2].mean()
    else:
        colours = np.stack([images, images[::-1], 255 - images], axis=-1)
        expected = applied(operation, grey(colours))
        np.testing.assert_array_equal(applied(operation, colours), expected)


@every_operation
def test_scaling_makes_a_copy_and_by_one_changes_nothing(operation, images):
    before = operation.get_params()
    assert operation.at_scale(1).get_params() == before
    for factor in (0.01, 8):
        assert np.isfinite(applied(operation.at_scale(factor), images[:1])).all()
    assert operation.get_params() == before
