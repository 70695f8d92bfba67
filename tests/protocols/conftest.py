import numpy as np
import pytest

from facebench import Faces
from facebench.data.record import Record


@pytest.fixture
def people():
    """Makes vectors of `count` people with `each` images, named like p1/2.png."""

    def make(count=8, each=4, faceless=(), **extras):
        labels = np.repeat([f"p{number + 1}" for number in range(count)], each)
        names = [f"{label}/{position % each + 1}.png" for position, label in enumerate(labels)]
        generator = np.random.default_rng(0)
        centres = generator.normal(size=(count, 12)).repeat(each, axis=0)
        rows = centres + generator.normal(size=centres.shape)
        if len(faceless):
            extras["records"] = [Record(n_faces=int(not none)) for none in faceless]
        return Faces(rows, labels, **{"names": names} | extras)

    return make
