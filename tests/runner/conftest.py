import numpy as np
import pytest


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call of a method."""

    def spy(owner, name):
        seen, original = [], getattr(owner, name)

        def recorded(self, X, y=None, groups=None):
            seen.append((np.array(X), groups))
            return original(self, *(each for each in (X, y, groups) if each is not None))

        monkeypatch.setattr(owner, name, recorded)
        return seen

    return spy
