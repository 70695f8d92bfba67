"""Telling from an array's values which axis counts its images, and how a flat row unfolds.

Neighbouring pixels are alike. So in a row that holds an image, values one run of pixels apart
differ much less than those a little nearer or farther, and any other length would give stripes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from facebench.data.duplicates import thumbnail
from facebench.errors import FacebenchError
from facebench.parameters import Size

Order = Literal["rows", "columns"]

_SAMPLE = 64  # images
_SHORTEST_RUN = 8  # pixels
_MOST_ODD = 4  # values too many or too few in a row, as when a label is taken for a pixel
_CLEARLY = 1.5  # the factor by which one reading must beat another
_LIKE_A_FACE, _MARGIN = 0.65, 0.15  # of symmetry


def counting_axis(values: np.ndarray, labels_by_axis: Mapping[int, Sequence[str]]) -> int:
    """Of the axes that are as long as their labels, the one along which the person changes.

    Where the values do not tell, it is the first one given.
    """

    def roughness(axis: int) -> np.ndarray:
        """The mean step from one person to the next, and the mean of all kinds of step."""
        labels = np.array(labels_by_axis[axis])
        changes = _spread(np.flatnonzero(labels[1:] != labels[:-1]))
        places = np.concatenate([changes, _spread(np.arange(len(labels) - 1))])
        if not len(places):
            return np.zeros(2)
        steps = values.take(places + 1, axis).astype(np.float32) - values.take(places, axis)
        sizes = np.abs(np.moveaxis(steps, axis, 0))
        return np.array([sizes[: len(changes) or None].mean(), sizes.mean()])

    usual, *others = labels_by_axis
    return next((a for a in others if (roughness(a) > 1.1 * roughness(usual)).all()), usual)


def unfolded(
    rows: np.ndarray, shape: Size | None, order: Order | None, custom: Order, subject: str
) -> np.ndarray:
    """Upright images, grey or RGB, from flat rows. `custom` is the order if no runs show."""
    planes = _planes(rows, shape)
    sample = _spread(planes).mean(axis=1, dtype=np.float64)
    pixels = sample.shape[1]
    run = _run_length(sample)
    # A period that fits no row, give or take a few values, is a pattern within the images.
    odd = min(pixels % run, -pixels % run) if run else 0
    if run is None or odd > _MOST_ODD or (odd and 4 * run**2 < pixels):
        width, height = _stated_shape(sample, shape, subject)
        run = width if (order or custom) == "rows" else height
        order = order or custom
    elif odd:
        raise FacebenchError(
            f"{subject} holds runs of {run} pixels, but its rows have {pixels} values, which is "
            "no multiple of that; take out whatever is not a pixel, or put back any that is missing"
        )
    by_order = {"rows": (run, pixels // run), "columns": (pixels // run, run)}
    if shape is None and pixels % 3 == 0 and max(by_order["rows"]) >= 1.9 * min(by_order["rows"]):
        raise FacebenchError(
            f"{subject} has rows of {pixels} values, which may be three colours of each pixel; "
            "set data.shape to [width, height]"
        )
    settled = order or _upright_order(sample.mean(axis=0).reshape(-1, run))
    if settled is None:
        sizes = f"rows if they are {run} wide, or to columns if they are {run} high"
        if run * run == pixels:
            sizes = "rows if NumPy flattened them, or to columns if MATLAB did"
        raise FacebenchError(
            f"cannot tell which way up the images of {subject} are; set data.order to {sizes}"
            + (", and remove data.shape" if shape else "")
            + ". `facebench inspect --sheet` shows the result"
        )
    width, height = by_order[settled]
    # A shape may be given the wrong way round, as sizes are often quoted height first.
    if shape not in (None, (width, height), None if order else (height, width)):
        raise FacebenchError(
            f"{subject} would be stripes at {list(shape or ())}: unfolded by {settled}, its images "
            f"are {width}x{height}. Remove data.shape" + (" and data.order" if order else "")
        )
    images = planes.reshape(*planes.shape[:2], -1, run)
    images = images.transpose((0, 2, 3, 1) if settled == "rows" else (0, 3, 2, 1))
    return images[..., 0] if images.shape[3] == 1 else images


def check_unstriped(images: np.ndarray, subject: str) -> None:
    """Refuse a stack of images that was folded to the wrong shape before it was saved."""
    sample = _spread(images).astype(np.float64)
    sample = sample.mean(axis=3) if sample.ndim == 4 else sample
    for stack in (sample, sample.transpose(0, 2, 1)):
        rows, width = stack.reshape(len(stack), -1), stack.shape[2]
        run = _run_length(rows)
        if not run or abs(run - width) <= 1 or rows.shape[1] % run:
            continue
        if _difference(rows, width) > 2 * _CLEARLY * _difference(rows, run):
            raise FacebenchError(
                f"{subject} holds stripes: its images were folded to {images.shape[2]}x"
                f"{images.shape[1]}, but have runs of {run} pixels. Save them as flat rows"
            )


def _spread(items: np.ndarray) -> np.ndarray:
    return items[:: max(1, len(items) // _SAMPLE)]


def _difference(rows: np.ndarray, lag: int) -> float:
    return float(np.mean((rows[:, lag:] - rows[:, :-lag]) ** 2))


def _planes(rows: np.ndarray, shape: Size | None) -> np.ndarray:
    """(n, channels, pixels). Colour, which `shape` shows, comes as planes or pixel by pixel."""
    if shape is None or rows.shape[1] != 3 * math.prod(shape):
        return rows[:, None]
    if _run_length(_spread(rows).astype(np.float64)) in shape:
        return rows.reshape(len(rows), 3, -1)
    return rows.reshape(len(rows), -1, 3).transpose(0, 2, 1)


def _run_length(rows: np.ndarray) -> int | None:
    """The lag at which the mean squared difference dips lowest, if it clearly dips anywhere."""
    length = rows.shape[1]
    longest = length // _SHORTEST_RUN + 1
    if longest <= _SHORTEST_RUN or not np.isfinite(rows).all():
        return None
    centred = rows - rows.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(centred, 2 * length)) ** 2).sum(axis=0)
    lags, energy = np.arange(longest + 1), np.append(0, (centred**2).sum(axis=0).cumsum())
    squares = energy[length - lags] + energy[length] - energy[lags]
    differences = (squares - 2 * np.fft.irfft(power)[lags]) / (length - lags)
    is_dip = (
        _CLEARLY * differences < np.maximum.accumulate(differences) - 1e-9 * energy[-1] / length
    )
    is_dip[:_SHORTEST_RUN] = is_dip[longest:] = False
    if not is_dip.any():
        return None
    run = int(np.where(is_dip, differences, np.inf).argmin())
    # Slanted edges can move the dip by one.
    near = [lag for lag in (run, run - 1, run + 1) if differences[lag] < 1.25 * differences[run]]
    return next((lag for lag in near if length % lag == 0), run)


def _upright_order(mean: np.ndarray) -> Order | None:
    """A mean face mirrors from left to right. `mean` has a run of pixels in each row."""
    from scipy.ndimage import gaussian_filter

    small = thumbnail(mean)
    detail = small - gaussian_filter(small, 2.5)  # Light from one side is no asymmetry.
    symmetry: dict[Order, float] = {"rows": _symmetry(detail), "columns": _symmetry(detail.T)}
    worse, better = sorted(symmetry, key=symmetry.__getitem__)
    is_clear = symmetry[better] > max(_LIKE_A_FACE, symmetry[worse] + _MARGIN)
    return better if is_clear else None


def _symmetry(detail: np.ndarray) -> float:
    # A straight border mirrors along its length, so the image also counts without such lines.
    unlined = detail - detail.mean(axis=0) - detail.mean(axis=1, keepdims=True) + detail.mean()
    return 0.4 * _best_mirroring(detail) + 0.6 * _best_mirroring(unlined)


def _best_mirroring(image: np.ndarray) -> float:
    """The correlation with the mirror image, about the best upright line near the middle."""
    parts = (image[:, max(shift, 0) : image.shape[1] + min(shift, 0)] for shift in range(-4, 5))
    return max(float(np.sum(part * part[:, ::-1]) / (np.sum(part**2) + 1e-12)) for part in parts)


def _stated_shape(sample: np.ndarray, shape: Size | None, subject: str) -> Size:
    """The shape of rows in which no image shows."""
    pixels, side = sample.shape[1], math.isqrt(sample.shape[1])
    if shape is not None and math.prod(shape) == pixels:
        return shape
    if shape is not None:
        raise FacebenchError(
            f"{subject} has {pixels} pixels an image, which is not {shape[0]}x{shape[1]}"
        )
    if side * side == pixels and not sample.min() < 0:
        return side, side
    raise FacebenchError(
        f"{subject} has rows of {pixels} values, in which no image shows. For features made "
        "elsewhere, set data.kind to vectors; for images, set data.shape to [width, height]"
    )
