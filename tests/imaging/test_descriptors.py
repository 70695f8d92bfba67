import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from facebench import LBP, LPQ, Edges, GradientOrientations, Resize


@pytest.mark.parametrize(
    ("descriptor", "length"),
    [(LBP(), 2891), (LPQ(), 4096), (GradientOrientations(), 864), (Edges(), 864)],
)
@given(st.integers(1, 60), st.integers(1, 60))
def test_length_is_fixed_and_signed_images_give_non_negative_rows(
    descriptor, length, height, width
):
    rows = descriptor.transform(np.random.default_rng(0).normal(size=(1, height, width)))
    assert rows.shape == (1, length)
    assert rows.min() >= 0


@pytest.mark.parametrize("descriptor", [LBP(), LPQ(), GradientOrientations()])
def test_gain_changes_nothing_even_in_flat_regions(descriptor, images):
    images = np.pad(images.round(), ((0, 0), (0, 0), (0, 18)), constant_values=201)
    for gain in (0.013, 0.3, 0.7):
        assert_allclose(
            descriptor.transform(images * gain), descriptor.transform(images), atol=1e-5
        )


@pytest.mark.parametrize("orientations", [2, 5, 8])
def test_gradients_follow_their_formula(orientations, images):
    small = Resize((8, 12)).transform(images)[0]
    levels = np.sqrt(small)
    down, right = np.gradient(levels)
    y, x = np.indices(levels.shape) + 0.5

    def pooled(values):
        return [
            np.average(values, weights=np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * 2**2)))
            for row in (2, 6, 10)
            for column in (2, 6)
        ]

    step, edges = 2 * np.pi / orientations, []
    for direction in step * np.arange(orientations):
        away = abs(np.angle((right + 1j * down) * np.exp(-1j * direction)))
        edges += pooled(np.hypot(down, right) * (1 - away / step).clip(min=0))
    edges, brightness = np.sqrt(edges), np.array(pooled(levels))
    expected = np.r_[edges / edges.sum(), 0.3 * brightness / brightness.sum()]
    found = GradientOrientations(orientations, (2, 3), 0.3).transform(images)[0]
    assert_allclose(found, expected, rtol=2e-5)


@pytest.mark.parametrize(("sigma", "power"), [(0, 0.5), (1.5, 1)])
def test_edges_follow_their_formula(sigma, power, images):
    small = Resize((8, 12)).transform(images)[0]
    down, right = np.gradient(np.sqrt(ndimage.gaussian_filter(small, sigma, mode="nearest")))
    contrast = ndimage.gaussian_filter(np.hypot(down, right), 1, mode="nearest")
    y, x = np.indices(small.shape) + 0.5
    expected = [
        np.average(
            part.clip(min=0) / (contrast + 0.7 * contrast.mean()),
            weights=np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * 2**2)),
        )
        for part in (right, down, -right, -down)
        for row in (2, 6, 10)
        for column in (2, 6)
    ]
    edges = Edges((2, 3), (8, 12), sigma, 0.7, power)
    for gain in (1, 0.013):
        assert_allclose(edges.transform(images * gain)[0], np.power(expected, power), atol=1e-5)


@pytest.mark.parametrize("axes", [2, 3, 4])
def test_each_order_of_edges_is_the_last_differentiated_again(axes, images):
    roots = np.sqrt(Resize((8, 12)).transform(images)[0])
    angles = np.pi * np.arange(axes) / axes
    derivatives, expected = [roots] * axes, []
    y, x = np.indices(roots.shape) + 0.5
    for _ in range(4):
        derivatives = [
            np.cos(angle) * np.gradient(each, axis=1) + np.sin(angle) * np.gradient(each, axis=0)
            for angle, each in zip(angles, derivatives, strict=True)
        ]
        contrast = ndimage.gaussian_filter(np.linalg.norm(derivatives, axis=0), 1, mode="nearest")
        expected += [
            np.average(
                (sign * each).clip(min=0) / (contrast + 2 * contrast.mean()),
                weights=np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * 2**2)),
            )
            for sign in (1, -1)
            for each in derivatives
            for row in (2, 6, 10)
            for column in (2, 6)
        ]
    edges = Edges((2, 3), (8, 12), floor=2, power=1, orders=4, axes=axes)
    assert_allclose(edges.transform(images)[0], expected, atol=1e-5)


@pytest.mark.parametrize("axes", [2, 3, 4])
def test_a_mirror_image_has_the_same_edges_in_another_order(axes, images):
    edges = Edges((3, 4), (9, 12), power=1, orders=4, axes=axes)
    mirrored = edges.transform(images[:, :, ::-1])
    assert_allclose(edges.transform(images)[:, edges.mirror_order], mirrored, atol=1e-5)


def test_higher_orders_of_edges_do_not_depend_on_the_batch(orl):
    edges, faces = Edges((5, 7), (24, 36), 0.8, orders=3, axes=4), orl.images[:90]
    assert_array_equal(edges.transform(faces), [edges.transform([face])[0] for face in faces])


@pytest.mark.parametrize(
    "descriptor",
    [
        GradientOrientations(brightness=0),
        Edges((12, 16)),
        Edges((12, 16), sigma=1),
        Edges((4, 8), sigma=1, orders=3, axes=4),
    ],
)
def test_a_constant_image_has_no_gradients(descriptor):
    rows = descriptor.transform(np.full((1, 23, 18), 77.7))
    assert_array_equal(rows, np.zeros((1, 768)))


def test_gradients_hardly_depend_on_resolution(orl):
    faces = orl.images[::40]
    original = GradientOrientations().transform(faces)
    enlarged = GradientOrientations().transform(Resize((300, 330)).transform(faces))
    assert abs(enlarged - original).sum(axis=1).max() < 0.03
