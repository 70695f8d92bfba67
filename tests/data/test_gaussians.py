import numpy as np
import pytest

from facebench import FacebenchError, Gaussians


def test_the_default_is_yeoms_three_classes_moved_by_ten():
    faces = Gaussians(per_class=4000).draw(np.random.default_rng(0))
    assert faces.images.shape == (12000, 1, 3)
    assert faces.people == ["1", "2", "3"]
    for label, mean in zip("123", [(15, 10, 15), (5, 5, 10), (15, 5, 10)], strict=True):
        points = faces.data[faces.labels == label]
        assert np.allclose(points.mean(axis=0), mean, atol=0.06)
        assert np.allclose(np.cov(points.T), np.eye(3), atol=0.08)


def test_a_draw_follows_its_generator_and_settings():
    source = Gaussians(means=[[0], [4]], per_class=2, offset=1, spread=0.5)
    noise = np.random.default_rng(1).standard_normal(4)
    assert np.allclose(source.draw(np.random.default_rng(1)).data.T, [1, 1, 5, 5] + noise / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"means": [[0, 1], [2]]}, "same number of coordinates"),
        ({"means": [[0, 1]]}, "at least 2"),
        ({"per_class": 10**9}, "lower per_class"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(FacebenchError, match=message):
        Gaussians(**settings)
