"""Bringing stored numbers onto the scale of grey levels, 0 to 255."""

import numpy as np

WHITE_16_BIT = 65535


def usual_white(values: np.ndarray) -> int | None:
    """The value of white, if numbers that declare no scale fit one of the usual three."""
    low, high = values.min(), values.max()
    if low >= 0 and high <= 1:
        return 1
    # Just above 1 is a 0 to 1 scale that overshot, and not a set of black images.
    if low >= 0 and 2 <= high <= 255:
        return 255
    if low >= 0 and high <= WHITE_16_BIT and np.array_equal(values, values.round()):
        return WHITE_16_BIT
    return None


def grey_levels(values: np.ndarray, black: float, white: float) -> np.ndarray:
    """`values` mapped so that `black` is 0 and `white` is 255; as uint8 if that loses nothing."""
    if values.dtype == np.uint8 and (black, white) == (0, 255):
        return values
    levels = ((values.astype(np.float64) - black) / ((white - black) / 255)).clip(0, 255)
    whole = levels.round()
    # The tolerance undoes a division by 255 in single precision, and is far below a 16-bit step.
    if np.abs(levels - whole).max() < 1e-4:
        return whole.astype(np.uint8)
    return levels if values.dtype == np.float64 else levels.astype(np.float32)
