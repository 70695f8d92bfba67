"""Mending an image without being told its damage.

Each step first examines a sample of fixed size, so a good image of any size costs next to nothing.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from facebench.imaging.blur import disk, line
from facebench.imaging.camera import to_levels, to_light
from facebench.imaging.geometry import bicubic
from facebench.imaging.operation import (
    ImageOperation,
    by_channel,
    clipped,
    for_all_channels,
    luma,
)
from facebench.parameters import Fraction, NonNegative, Positive, check_parameters

_BLOCK = 8
_BLOCKS_ACROSS = 16  # of those that are sampled for noise
_FREQUENCY = np.indices((_BLOCK, _BLOCK)).sum(axis=0).ravel()
_COARSE, _FINE = (_FREQUENCY > 0) & (_FREQUENCY < 5), (_FREQUENCY >= 5) & (_FREQUENCY < 10)
_MOST_COARSE = 2.4  # Noise is as strong in fine detail as in coarse. A scene is far from it.
_KEPT_DEVIATIONS = 2.7
_COLOUR_NOISE = 0.7  # in a colour difference at half the resolution, relative to that in brightness

_PATCH, _MIDDLE = 96, 128  # Four patches, which overlap, cover the middle that is sampled for blur.
_SMALLEST_SIDE = 64  # A smaller image has too few frequencies to tell blur from chance.
_SCALE_STEP = 4
_HIGHEST_FREQUENCY = 0.35  # cycles a pixel; JPEG leaves little above it
_LEAST_DEPTH = 0.45  # of a spectrum's troughs, relative to those that the blur should make
_CLIFF_FAVOUR = 1.03  # Sharpening an enlarged image does harm, so in doubt it is left alone.


class Restoration(ImageOperation):
    """Mends a damaged image, and leaves any other exactly as it is."""

    keeps_color = True

    def restored(self, image: np.ndarray) -> np.ndarray:
        """One grey or RGB image of any dtype. Unlike `transform`, it never copies a good one."""
        check_parameters(self)
        return self._apply(image)


class Denoise(Restoration):
    """Removes a sensor's noise, if its deviation in brightness is over `tolerance` grey levels.

    The noise is measured in the flattest parts of the image. Cosine transforms of overlapping 8x8
    blocks then lose the terms that noise could explain. Only noise that differs from pixel to
    pixel is found, so an image must be denoised before it is enlarged.
    """

    def __init__(self, tolerance: NonNegative = 6) -> None:
        self.tolerance = tolerance

    def _apply(self, image: np.ndarray) -> np.ndarray:
        noise = noise_in(image)
        if noise <= self.tolerance:
            return image
        brightness = _brightness(image)
        result = for_all_channels(_denoised(brightness, noise), image)
        if image.ndim == 3:
            colour = image - brightness[:, :, None]
            result = result + by_channel(lambda plane: _denoised_colour(plane, noise), colour)
        return clipped(result, image)


def noise_in(image: np.ndarray) -> float:
    """The deviation of the noise in brightness, or 0 if it cannot be told from the scene."""
    if min(image.shape[:2]) < 2 * _BLOCK:
        return 0.0
    blocks = _spread_patches(image, (_BLOCK, _BLOCK), _BLOCKS_ACROSS)
    power = (blocks.reshape(len(blocks), -1) @ _cosines().T) ** 2
    coarse, fine = power[:, _COARSE].mean(axis=1), power[:, _FINE].mean(axis=1)
    flattest = np.argsort(coarse, kind="stable")[: len(blocks) // 2]
    noise, scene = np.sqrt([np.median(fine[flattest]), np.median(coarse[flattest])])
    return float(noise) if scene < _MOST_COARSE * noise else 0.0


def _brightness(pixels: np.ndarray) -> np.ndarray:
    return luma(pixels) if pixels.ndim == 3 else pixels.astype(np.float64)


def _spread_patches(image: np.ndarray, shape: tuple[int, int], across: int) -> np.ndarray:
    """The brightness of `across` by `across` patches, spread evenly from edge to edge."""
    windows = sliding_window_view(image, shape, axis=(0, 1))
    rows, columns = (np.linspace(0, count - 1, across).astype(int) for count in windows.shape[:2])
    patches = windows[rows[:, None], columns]
    if image.ndim == 3:
        patches = luma(np.moveaxis(patches, 2, -1))
    return patches.reshape(-1, *shape).astype(np.float64)


@cache
def _cosines() -> np.ndarray:
    """The orthonormal cosine transform of a flattened block."""
    along_one_side = fft.dct(np.eye(_BLOCK, dtype=np.float32), norm="ortho", axis=0)
    return np.kron(along_one_side, along_one_side)


def _denoised(plane: np.ndarray, noise: float) -> np.ndarray:
    """A draft drops the weak terms, and then tells a Wiener filter how strong each term is."""
    draft = _filtered(plane, plane, lambda power: power > (_KEPT_DEVIATIONS * noise) ** 2)
    return _filtered(plane, draft, lambda power: power / (power + noise**2))


def _filtered(
    plane: np.ndarray, guide: np.ndarray, gain: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Each cosine term of `plane`, times the `gain` for that term's power in `guide`.

    It is the mean over 16 placings of the grid of blocks, so that no grid shows.
    """
    margins = [(0, 0)] + [(_BLOCK, _BLOCK + -side % _BLOCK) for side in plane.shape]
    both = np.pad(np.array([plane, guide], np.float32), margins, "symmetric")
    height, width = (side - _BLOCK for side in both.shape[1:])
    offsets = list(product(range(0, _BLOCK, 2), repeat=2))
    total = np.zeros_like(both[0])
    for top, left in offsets:
        rows, columns = slice(top, top + height), slice(left, left + width)
        blocks = both[:, rows, columns].reshape(2, height // _BLOCK, _BLOCK, -1, _BLOCK)
        blocks = blocks.swapaxes(2, 3)
        terms, guide_terms = blocks.reshape(2, -1, _BLOCK**2) @ _cosines().T
        terms[:, 1:] *= gain(guide_terms[:, 1:] ** 2)  # The first term is the block's mean.
        cleaned = (terms @ _cosines()).reshape(blocks.shape[1:])
        total[rows, columns] += cleaned.swapaxes(1, 2).reshape(height, width)
    return _cropped(total, _BLOCK, plane.shape) / len(offsets)


def _denoised_colour(plane: np.ndarray, noise: float) -> np.ndarray:
    """At half the resolution, which is all that a JPEG keeps of colour."""
    height, width = plane.shape
    half = bicubic(plane, (width // 2, height // 2))
    return bicubic(_denoised(half, _COLOUR_NOISE * noise), (width, height))


def _cropped(padded: np.ndarray, margin: int, shape: tuple[int, ...]) -> np.ndarray:
    return padded[margin : margin + shape[0], margin : margin + shape[1]]


class Deblur(Restoration):
    """Undoes a straight streak of shake, or a disk of defocus, that covers the whole image.

    Such a blur cuts troughs into the image's spectrum. The middle of the image is compared with
    streaks of 4 to 28 pixels and disks of radius 2 to 14, and a large image also with 4, 16 and
    more times those. If the best correlation is over `evidence`, a Wiener filter undoes that blur
    in linear light. A larger `smoothness` gives less noise and less detail.

    Gaussian blur cuts no troughs, and is left alone. So is slight defocus, whose rings JPEG hides.
    Bilinear enlargement does cut them, so deblur a small face before it is aligned, and only once.
    """

    def __init__(self, evidence: Fraction = 0.52, smoothness: Positive = 0.025) -> None:
        self.evidence = evidence
        self.smoothness = smoothness

    def _apply(self, image: np.ndarray) -> np.ndarray:
        correlation, blur = blur_in(image)
        if blur is None or correlation <= self.evidence:
            return image
        kernel = blur.kernel()
        return by_channel(lambda plane: _deconvolved(plane, kernel, self.smoothness), image)


class Smear(NamedTuple):
    """A streak of length `size` at `angle` degrees or, with no angle, a disk of that radius."""

    size: float
    angle: float | None = None

    def kernel(self) -> np.ndarray:
        return disk(self.size) if self.angle is None else line(self.size, self.angle)

    def response(self, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        """How much it leaves of each frequency, in cycles a pixel."""
        if self.angle is None:
            phase = 2 * np.pi * self.size * np.hypot(down, across)
            return 2 * special.j1(phase) / phase
        turn = np.radians(self.angle)
        return np.sinc(self.size * (across * np.cos(turn) - down * np.sin(turn)))


def blur_in(image: np.ndarray) -> tuple[float, Smear | None]:
    """The best correlation of the image's spectrum with a blur's, and that blur."""
    best: tuple[float, Smear | None] = 0.0, None
    step = 1
    while min(image.shape[:2]) >= _SMALLEST_SIDE * step:
        correlation, smear = _troughs().best_match(_middle_spectrum(image[::step, ::step]))
        if smear is not None and correlation > best[0]:
            best = correlation, smear._replace(size=smear.size * step)
        step *= _SCALE_STEP
    return best


def _middle_spectrum(image: np.ndarray) -> np.ndarray:
    top, left = (max(0, (side - _MIDDLE) // 2) for side in image.shape[:2])
    middle = _brightness(image[top : top + _MIDDLE, left : left + _MIDDLE])
    height, width = (min(side, _PATCH) for side in middle.shape)
    patches = _spread_patches(middle, (height, width), 2)
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    window = np.outer(np.hanning(height) ** 0.75, np.hanning(width) ** 0.75)
    power = abs(fft.rfft2(patches * window, (_PATCH, _PATCH))) ** 2
    return power.mean(axis=0) / np.sum(window**2)


class _Troughs:
    """The logarithm of each blur's spectrum, less the smooth trends that any scene may have."""

    def __init__(self) -> None:
        down, across = np.meshgrid(fft.fftfreq(_PATCH), fft.rfftfreq(_PATCH), indexing="ij")
        radius = np.hypot(down, across)
        self.used = (radius > 2 / _PATCH) & (radius < _HIGHEST_FREQUENCY)
        down, across, radius = down[self.used], across[self.used], radius[self.used]
        self.weights = radius**-0.5  # High frequencies are many, and would outvote the low.

        slope, turn = np.log(radius), 2 * np.arctan2(down, across)
        trends = [np.ones_like(slope), slope, slope**2, np.cos(turn), np.sin(turn)]
        self.trends = np.linalg.qr((trends * self.weights).T)[0]

        self.smears = [Smear(size) for size in np.geomspace(2, 14, 30)] + [
            Smear(length, angle)
            for length in np.geomspace(4, 28, 24)
            for angle in np.linspace(0, 180, int(3 * length) + 8, endpoint=False)
        ]
        # An enlarged image's spectrum falls like a disk's, but never rises again.
        cliffs = [
            1 / (1 + (radius / edge) ** steepness)
            for edge, steepness in product(np.geomspace(0.025, 0.3, 24), (3, 4, 6))
        ]
        responses = np.array([smear.response(down, across) for smear in self.smears] + cliffs)
        noise = 0.003 + (radius / 1.2) ** 3  # It fills the troughs, most where a scene is weak.
        patterns = self._without_trends(np.log(responses**2 + noise))
        self.lengths = np.linalg.norm(patterns, axis=1)
        self.patterns = (patterns / self.lengths[:, None]).astype(np.float32)

    def best_match(self, spectrum: np.ndarray) -> tuple[float, Smear | None]:
        """There is none if a cliff fits best, or if the troughs are too shallow."""
        pattern = self._without_trends(np.log1p(spectrum[self.used]))
        matches = self.patterns @ pattern.astype(np.float32)
        matches[len(self.smears) :] *= _CLIFF_FAVOUR
        best = matches.argmax()
        if best >= len(self.smears) or matches[best] < _LEAST_DEPTH * self.lengths[best]:
            return 0.0, None
        return float(matches[best] / np.linalg.norm(pattern)), self.smears[best]

    def _without_trends(self, logarithms: np.ndarray) -> np.ndarray:
        weighted = logarithms * self.weights
        return weighted - weighted @ self.trends @ self.trends.T


_troughs = cache(_Troughs)


def _deconvolved(plane: np.ndarray, kernel: np.ndarray, smoothness: float) -> np.ndarray:
    """The x with the least |kernel * x - light|² + smoothness |gradient of x|²."""
    margin = 2 * max(kernel.shape)
    light = to_light(plane)
    # The transform wraps around, so the margins fade to one level, where they meet without a seam.
    padded = np.pad(light, margin, "linear_ramp", end_values=light.mean())
    centred = np.zeros_like(padded)
    centred[: kernel.shape[0], : kernel.shape[1]] = kernel
    centred = np.roll(centred, [-(side // 2) for side in kernel.shape], axis=(0, 1))
    response = fft.rfft2(centred).real
    down, across = fft.fftfreq(padded.shape[0])[:, None], fft.rfftfreq(padded.shape[1])
    gradient = 4 * np.sin(np.pi * down) ** 2 + 4 * np.sin(np.pi * across) ** 2
    gain = response / (response**2 + smoothness * gradient)
    sharp = fft.irfft2(fft.rfft2(padded) * gain, padded.shape)
    return to_levels(_cropped(sharp, margin, plane.shape))
