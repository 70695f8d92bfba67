"""Blur 280 images of ORL's size, beside scipy.ndimage and OpenCV, on one thread.

Run: python benchmarks/blur.py (needs the `bench` extra).
"""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from timing import best_time, duration, markdown_table

from facebench.imaging.blur import Defocus, GaussianBlur, Motion

BLURS = {
    "defocus 4": Defocus(4),
    "defocus 8": Defocus(8),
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


def row(name, blur, images):
    ours = best_time(partial(blur.transform, images), repeats=5)
    cells = [name, duration(ours)]
    for peer in (with_scipy, with_opencv):
        np.testing.assert_allclose(peer(blur, images[:2]), blur.transform(images[:2]), atol=1e-6)
        theirs = best_time(partial(peer, blur, images), repeats=5, budget=0.4)
        cells.append(f"{duration(theirs)} ({theirs / ours:.1f}x)")
    return cells


def main():
    cv2.setNumThreads(1)
    images = np.random.default_rng(0).uniform(0, 255, (280, 112, 92))
    rows = [row(name, blur, images) for name, blur in BLURS.items()]
    print(markdown_table(["Blur", "facebench", "scipy.ndimage", "OpenCV"], rows))


if __name__ == "__main__":
    main()
