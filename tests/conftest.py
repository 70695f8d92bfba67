import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def orl_folder(tmp_path_factory):
    """The real ORL faces, from the offline extra: no test reaches a download address."""
    from facebench import fetch_orl

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEBENCH_CACHE", str(tmp_path_factory.mktemp("orl")))
        patch.setattr("facebench.data.orl.ADDRESSES", ())
        return fetch_orl()


@pytest.fixture(scope="session")
def orl(orl_folder):
    from facebench import Folder

    return Folder(orl_folder).load()


@pytest.fixture(scope="session")
def network_folder(pytestconfig):
    script = pytestconfig.rootpath / "scripts" / "fetch_networks.py"
    return Path(subprocess.check_output([sys.executable, script], text=True).strip())


@pytest.fixture
def networks(network_folder, monkeypatch):
    """The folder of the real YuNet and SFace, which facebench is told to use."""
    monkeypatch.setenv("FACEBENCH_MODELS", str(network_folder))
    return network_folder


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write_faces(here):
    """Writes a folder of noisy images that is hard enough to give some errors."""

    def write(folder="faces", people=("ann", "bob", "cy", "di", "ed"), each=6, seed=0, noise=60):
        for number, person in enumerate(people):
            face = np.random.default_rng(number).uniform(100, 150, (12, 10))
            (here / folder / person).mkdir(parents=True)
            generator = np.random.default_rng([seed, number])
            for index in range(1, each + 1):
                pixels = generator.normal(face, noise).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(here / folder / person / f"{index}.png")
        return here / folder

    return write


@pytest.fixture
def study(here, write_faces):
    """Writes study.yaml: a small study of `faces`, with some sections replaced."""
    write_faces()

    def write(**sections):
        sections = {
            "data": "{path: faces}",
            "split": "{kind: first, train: 3}",
            "model": "{features: eigenfaces, classifier: nearest_mean}",
            "figures": "[]",
        } | sections
        lines = (f"{key}: {text}\n" for key, text in sections.items() if text is not None)
        (here / "study.yaml").write_text("".join(lines), encoding="utf-8")
        return "study.yaml"

    return write


@pytest.fixture
def cli(here):
    """Runs a command in this process. It must exit as expected, and never with a traceback."""
    from facebench.cli import main

    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return invoke


@pytest.fixture
def cached_orl(orl_folder, tmp_path_factory, monkeypatch):
    """A fresh cache that holds only the ORL faces."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "orl").symlink_to(orl_folder)
    monkeypatch.setenv("FACEBENCH_CACHE", str(cache))
