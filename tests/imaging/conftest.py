import numpy as np
import pytest


@pytest.fixture
def images():
    """Five images that are not square, and whose grey levels never tie."""
    return np.random.default_rng(0).uniform(0, 255, (5, 23, 18))


@pytest.fixture
def drawn():
    """Applies a random operation, seeding each image's generator by its position."""

    def apply(operation, images):
        return operation.transform(images, [np.random.default_rng(i) for i in range(len(images))])

    return apply
