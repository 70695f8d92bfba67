"""Altered copies of training images.

Distances are fractions of the image's size, so one setting suits every resolution.
"""

from typing import Annotated

from pydantic import Field

from facebench.imaging.alterations import (
    Block,
    Degrees,
    Factor,
    Flip,
    RelativeBlur,
    ShotNoise,
    SideLight,
    Turn,
    Warp,
    Width,
)
from facebench.imaging.operation import Augmentation, ImageOperation
from facebench.parameters import Count, Fraction, Number, Positive

_FEW = Field(min_length=1, max_length=16)
Distance = Annotated[Positive, Field(le=0.5)]
Copies = Annotated[Count, Field(le=32)]


class _Symmetric(Augmentation):
    @property
    def is_symmetric(self) -> bool:
        """Whether the copies of a mirror image are the mirror images of the copies."""
        return True


class Mirror(Augmentation):
    """One copy with left and right swapped."""

    def _operations(self) -> list[ImageOperation]:
        return [Flip()]


class Shift(_Symmetric):
    """Four copies, moved left, right, up and down by `fraction` of the width or height."""

    def __init__(self, fraction: Distance = 0.04) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        steps = (-self.fraction, self.fraction)
        return [Warp(right=step) for step in steps] + [Warp(down=step) for step in steps]


class Scale(_Symmetric):
    """One copy for each of `factors`, magnified about the centre."""

    def __init__(self, factors: Annotated[tuple[Factor, ...], _FEW] = (0.92, 1.08)) -> None:
        self.factors = factors

    def _operations(self) -> list[ImageOperation]:
        return [Warp(factor=factor) for factor in self.factors]


class Rotate(Augmentation):
    """One copy for each of `degrees`, turned counter-clockwise about the centre."""

    def __init__(self, degrees: Annotated[tuple[Degrees, ...], _FEW] = (-8, 8)) -> None:
        self.degrees = degrees

    @property
    def is_symmetric(self) -> bool:
        return sorted(self.degrees) == sorted(-degrees for degrees in self.degrees)

    def _operations(self) -> list[ImageOperation]:
        return [Warp(degrees=degrees) for degrees in self.degrees]


class Yaw(_Symmetric):
    """Two copies that mimic a head turned left and right: the middle moves by `fraction`."""

    def __init__(self, fraction: Annotated[Positive, Field(le=0.2)] = 0.1) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        return [Turn(-self.fraction), Turn(self.fraction)]


class Shade(_Symmetric):
    """Two copies, lit from the left and from the right: the far edge is `ratio` times darker."""

    def __init__(self, ratio: Annotated[Number, Field(gt=1, le=1000)] = 8) -> None:
        self.ratio = ratio

    def _operations(self) -> list[ImageOperation]:
        return [SideLight(1 / self.ratio), SideLight(self.ratio)]


class Blur(_Symmetric):
    """One Gaussian-blurred copy for each of `widths`: sigma as a fraction of the image's size."""

    def __init__(self, widths: Annotated[tuple[Width, ...], _FEW] = (0.035,)) -> None:
        self.widths = widths

    def _operations(self) -> list[ImageOperation]:
        return [RelativeBlur(width) for width in self.widths]


class Cover(_Symmetric):
    """`copies` copies, each with up to `fraction` of the face hidden by a random block."""

    def __init__(self, copies: Copies = 6, fraction: Fraction = 0.36) -> None:
        self.copies = copies
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        return [Block(self.fraction) for _ in range(self.copies)]


class Grain(_Symmetric):
    """`copies` copies, each as noisy as an exposure of `n_photons` photons."""

    def __init__(self, copies: Copies = 6, n_photons: Positive = 5e3) -> None:
        self.copies = copies
        self.n_photons = n_photons

    def _operations(self) -> list[ImageOperation]:
        return [ShotNoise(self.n_photons) for _ in range(self.copies)]
