"""Point spread functions: odd in size, symmetric about the centre and summing to 1."""

import math

import numpy as np


def disk(radius: float) -> np.ndarray:
    """Each weight is the area that the pixel shares with the circle, as in MATLAB's `fspecial`."""
    reach = math.ceil(radius - 0.5)
    if reach <= 0:
        return np.ones((1, 1))

    def height(x: np.ndarray) -> np.ndarray:
        return np.sqrt((radius - x) * (radius + x))

    def area_under_arc(x: np.ndarray) -> np.ndarray:
        return (x * height(x) + radius**2 * np.arctan2(x, height(x))) / 2

    # 1. The circle's area inside [0, x] x [0, y]: a rectangle up to where the arc drops below y,
    #    then the area under the arc.
    edges = np.r_[0, np.arange(reach + 1) + 0.5]
    x, y = np.meshgrid(edges.clip(max=radius), edges.clip(max=radius))
    corner = np.minimum(x, height(y))
    area = corner * y + area_under_arc(x) - area_under_arc(corner)
    # 2. Differences give one quadrant's pixels. Those on an axis have another half beyond it.
    quadrant = np.diff(np.diff(area, axis=0), axis=1)
    quadrant[0] *= 2
    quadrant[:, 0] *= 2
    quadrant[np.hypot(edges[:-1, None], edges[:-1]) >= radius] = 0
    weights = np.pad(quadrant.clip(min=0), (reach, 0), mode="reflect")
    return weights / weights.sum()


def line(length: float, angle: float) -> np.ndarray:
    """Each weight is max(0, 1 - distance to the stroke), as in MATLAB's `fspecial`.

    The distance is to the line through the centre at `angle` degrees counter-clockwise or, for a
    pixel (length - 1) / 2 or more from the centre, to the nearer end point.
    """
    half = (max(length, 1) - 1) / 2
    turn = math.radians(angle % 180)
    cos, sin = math.cos(turn), math.sin(turn)
    # The allowance stops cos(90 degrees) = 6e-17 from adding a column.
    columns, rows = (math.ceil(half * abs(part) - 1e-9) for part in (cos, sin))
    y, x = np.ogrid[rows : -rows - 1 : -1, -columns : columns + 1]
    across, past_end = y * cos - x * sin, abs(x * cos + y * sin) - half
    distance = np.where(np.hypot(x, y) >= half, np.hypot(across, past_end), abs(across))
    weights = (1 - distance).clip(min=0)
    return weights / weights.sum()


def bell(sigma: float) -> np.ndarray:
    """A Gaussian in one dimension, cut off at four standard deviations like scipy.ndimage's."""
    reach = int(4 * sigma + 0.5)
    if reach == 0:
        return np.ones(1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def gaussian(sigma: float) -> np.ndarray:
    return np.outer(bell(sigma), bell(sigma))
