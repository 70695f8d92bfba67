import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def orl_folder(tmp_path_factory):
    """The real ORL faces, from the offline extra: no test reaches a download address."""
    from facebench.data.orl import fetch_orl

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEBENCH_CACHE", str(tmp_path_factory.mktemp("orl")))
        patch.setattr("facebench.data.orl.ADDRESSES", ())
        return fetch_orl()


@pytest.fixture(scope="session")
def orl(orl_folder):
    from facebench.data.sources import Folder

    return Folder(orl_folder).load()


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
