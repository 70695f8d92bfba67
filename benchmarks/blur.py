"""Blur images of three sizes, beside scipy.ndimage and OpenCV.

Run: python benchmarks/blur.py (needs the `bench` extra).
"""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits
from timing import best_time, duration, markdown_table

from facebench import Defocus, GaussianBlur, Motion

HEADING = """\
## Blur

`benchmarks/blur.py` blurs 8-bit levels held as float64. Each ratio is the peer's time over ours, so
above 1 facebench is faster. Both sides get one thread. Ours is one FFT for every kernel, and
includes checking the input and removing rounding noise, which the peers do not do.
"""
HEADER = ["Images", "Blur", "facebench", "scipy.ndimage", "OpenCV"]
SHAPES = [(1000, 32, 32), (120, 112, 92), (16, 243, 320)]
BLURS = {
    "defocus 2": Defocus(2),
    "defocus 4": Defocus(4),
    "defocus 8": Defocus(8),
    "defocus 16": Defocus(16),
    "motion 9, level": Motion(9, 0),
    "motion 10": Motion(10, 22.5),
    "motion 20": Motion(20, 45),
    "Gaussian 1": GaussianBlur(1),
    "Gaussian 4": GaussianBlur(4),
}


def with_scipy(blur, images):
    if isinstance(blur, GaussianBlur):
        return ndimage.gaussian_filter(images, blur.sigma, mode="nearest", axes=(1, 2))
    return ndimage.convolve(images, blur.psf()[None], mode="nearest")


def with_opencv(blur, images):
    kernel, result = blur.psf(), np.empty_like(images)
    for image, out in zip(images, result, strict=True):
        if isinstance(blur, GaussianBlur):
            cv2.GaussianBlur(image, kernel.shape, blur.sigma, out, borderType=cv2.BORDER_REPLICATE)
        else:
            cv2.filter2D(image, -1, kernel, out, borderType=cv2.BORDER_REPLICATE)
    return result


def times(blur, images, peer):
    """Ours and the peer's."""
    np.testing.assert_allclose(peer(blur, images[:1]), blur.transform(images[:1]), atol=1e-6)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        ours = best_time(partial(blur.transform, images), repeats=5)
        return ours, best_time(partial(peer, blur, images), repeats=5, budget=0.15)


def row(name, blur, images):
    n, height, width = images.shape
    pairs = [times(blur, images, peer) for peer in (with_scipy, with_opencv)]
    ratios = (f"{theirs / ours:.1f}x" for ours, theirs in pairs)
    return [f"{n} of {width}x{height}", name, duration(pairs[1][0]), *ratios]


def main():
    rows = []
    for shape in SHAPES:
        images = np.random.default_rng(0).integers(256, size=shape).astype(np.float64)
        rows += [row(name, blur, images) for name, blur in BLURS.items()]
    print(HEADING)
    print(markdown_table(HEADER, rows), end="\n\n")


if __name__ == "__main__":
    main()
