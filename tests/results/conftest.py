import numpy as np
import pytest

import facebench as fb


@pytest.fixture
def make_faces():
    """Noisy images in memory. People are numbered from 1, and `noise` may differ between them."""

    def make(people=12, each=8, noise=35, seed=0, **metadata):
        generator = np.random.default_rng(seed)
        faces = generator.uniform(100, 150, (people, 1, 12, 10))
        images = generator.normal(faces, np.reshape(noise, (-1, 1, 1, 1)), (people, each, 12, 10))
        labels = np.arange(1, people + 1).repeat(each)
        columns = {name: np.repeat(values, each) for name, values in metadata.items()}
        pixels = images.reshape(-1, 12, 10).clip(0, 255).astype(np.uint8)
        return fb.Faces(pixels, labels, metadata=columns)

    return make


@pytest.fixture
def run(here, make_faces):
    """Runs a small study, with some sections replaced, and gives its folder."""

    def run_study(name="study", **sections):
        config = {
            "data": make_faces(),
            "split": {"kind": "first", "train": 3},
            "model": {"classifier": "nearest_mean"},
            "figures": [],
        }
        fb.run(config | sections, out=here / name)
        return here / name

    return run_study
