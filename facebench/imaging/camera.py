"""A simulated camera, described in real units: a thin lens, a sensor and a JPEG encoder."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.imaging.blur import convolved, disk, line
from facebench.imaging.geometry import resized
from facebench.imaging.noise import Jpeg, Photons, Quality
from facebench.imaging.operation import (
    WHITE,
    Degradation,
    RandomOperation,
    Seed,
    require_non_negative,
)
from facebench.parameters import Count, NonNegative, Number, Positive, converted

Metres = Annotated[Number, Field(ge=0.1, le=1e5)]
Millimetres = Annotated[Number, Field(ge=0.1, le=1e4)]
Micrometres = Annotated[Number, Field(ge=0.1, le=1000)]
SensorPixels = Annotated[NonNegative, Field(le=100)]
EyeSpan = Annotated[Positive, Field(le=1)]
Frames = Annotated[Count, Field(le=1000)]

EYES_APART = 63  # millimetres, in the average adult
_CROPPED_SPAN = 0.35
# Blur is drawn on a grid this much finer than the sensor's, so part of a pixel counts.
_SUBPIXELS = 4
_NOISELESS = 1e15  # electrons; NumPy's Poisson draws end not far above it


class Camera(RandomOperation, Degradation):
    """What a camera records of a face `distance` metres away.

    The lens's `focal_length` is in millimetres, and the sensor's `pixel_pitch` in micrometres.
    `defocus` is the radius of a blur disk, and `shake` the length of a streak in a random
    direction, both in the sensor's pixels. Each channel of a pixel collects `photons` electrons
    at white, with Poisson noise, and `read_noise` is a deviation in electrons. Blur and noise act
    on linear light, which is then encoded as sRGB and saved as a JPEG of `quality`.

    `eye_span` is the distance between the eyes in the given image, as a fraction of its width.
    Unless it is stated or measured, it is 0.35, which suits a cropped face. A track has `frames`
    frames, each of which is one call.

    There is no colour mosaic, diffraction, haze or noise reduction, and the gain always brings
    white back to white.
    """

    def __init__(
        self,
        distance: Metres = 30,
        focal_length: Millimetres = 50,
        pixel_pitch: Micrometres = 4,
        photons: Photons = 1000,
        read_noise: Annotated[NonNegative, Field(le=1e6)] = 1,
        defocus: SensorPixels = 0,
        shake: SensorPixels = 0,
        quality: Quality = 90,
        frames: Frames = 1,
        eye_span: EyeSpan | None = None,
        random_state: Seed = None,
    ) -> None:
        self.distance = distance
        self.focal_length = focal_length
        self.pixel_pitch = pixel_pitch
        self.photons = photons
        self.read_noise = read_noise
        self.defocus = defocus
        self.shake = shake
        self.quality = quality
        self.frames = frames
        self.eye_span = eye_span
        self.random_state = random_state

    def pixels_between_eyes(self) -> float:
        """On the sensor. A lens magnifies a far object by its focal length over the distance."""
        magnification = self.focal_length / (1000 * self.distance)
        return EYES_APART * magnification / (self.pixel_pitch / 1000)

    def frame(
        self, image: np.ndarray, generator: np.random.Generator, eye_span: float | None = None
    ) -> np.ndarray:
        """One image as the camera saves it: small, and in 8 bits. `transform` enlarges it again.

        `eye_span` is this image's own, if it has been measured. The camera's setting overrides it.
        """
        measured = converted(eye_span, EyeSpan | None, "eye_span")
        return self._frame(self._checked(image[None])[0], generator, measured)

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        height, width = image.shape[:2]
        return resized(self._frame(image, generator, None), (width, height))

    def _frame(
        self, image: np.ndarray, generator: np.random.Generator, measured: float | None
    ) -> np.ndarray:
        require_non_negative(image, "camera")
        span = self.eye_span or measured or _CROPPED_SPAN
        scale = self.pixels_between_eyes() / (span * image.shape[1])
        # Detail that the image lacks cannot be made up, so a finer sensor's pixels are binned.
        binned = max(1.0, scale)
        fine_scale = min(1.0, _SUBPIXELS * scale)

        light = resized(to_light(image), _size(image, fine_scale))
        light = self._blurred(light, fine_scale / scale, generator)
        light = resized(light, _size(image, scale / binned)).clip(0, 1)
        levels = to_levels(self._measured(light, binned, generator))
        return Jpeg(self.quality).transform(levels[None])[0].astype(np.uint8)

    def _blurred(
        self, light: np.ndarray, pixel: float, generator: np.random.Generator
    ) -> np.ndarray:
        """`pixel` is the side of one of the sensor's pixels, in those of `light`."""
        angle = generator.uniform(0, 180)
        defocused = convolved(light[None], disk(self.defocus * pixel))
        return convolved(defocused, line(self.shake * pixel, angle))[0]

    def _measured(
        self, light: np.ndarray, binned: float, generator: np.random.Generator
    ) -> np.ndarray:
        """As a share of white. Each value sums a square of `binned` by `binned` pixels."""
        white = min(self.photons * binned**2, _NOISELESS)
        electrons = generator.poisson(light.astype(np.float64) * white)
        read = generator.normal(electrons, self.read_noise * binned)
        return read / white


def _size(image: np.ndarray, scale: float) -> tuple[int, int]:
    height, width = image.shape[:2]
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_light(levels: np.ndarray) -> np.ndarray:
    """The light, as a share of white, that sRGB levels stand for."""
    share = levels.clip(0, WHITE) / WHITE
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def to_levels(light: np.ndarray) -> np.ndarray:
    """The sRGB levels of that light, kept between black and white."""
    light = light.clip(0, 1)
    return WHITE * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
