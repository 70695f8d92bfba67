"""Blur: convolution with a point spread function (PSF)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.imaging import psf
from facebench.imaging.convolution import Border, convolved
from facebench.imaging.operation import Degradation
from facebench.parameters import NonNegative, Number

Extent = Annotated[NonNegative, Field(le=1000)]
Sigma = Annotated[NonNegative, Field(le=250)]


class _Convolution(Degradation):
    border: Border

    def psf(self) -> np.ndarray:
        raise NotImplementedError

    def _transform(self, images: np.ndarray) -> np.ndarray:
        return convolved(images, self.psf(), self.border)


class Defocus(_Convolution):
    """Out-of-focus blur: a uniform disk of `radius` pixels."""

    pixel_lengths = ("radius",)

    def __init__(self, radius: Extent = 4, border: Border = "edge") -> None:
        self.radius = radius
        self.border = border

    def psf(self) -> np.ndarray:
        return psf.disk(self.radius)


class Motion(_Convolution):
    """Motion blur: a stroke of `length` pixels at `angle` degrees counter-clockwise."""

    pixel_lengths = ("length",)

    def __init__(self, length: Extent = 9, angle: Number = 0, border: Border = "edge") -> None:
        self.length = length
        self.angle = angle
        self.border = border

    def psf(self) -> np.ndarray:
        return psf.line(self.length, self.angle)


class GaussianBlur(_Convolution):
    """Gaussian blur with a standard deviation of `sigma` pixels."""

    pixel_lengths = ("sigma",)

    def __init__(self, sigma: Sigma = 2, border: Border = "edge") -> None:
        self.sigma = sigma
        self.border = border

    def psf(self) -> np.ndarray:
        return psf.gaussian(self.sigma)
