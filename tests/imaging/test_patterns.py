import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.feature import local_binary_pattern

from facebench import LBP, LPQ, Defocus, FacebenchError
from facebench.imaging.patterns import cell_histograms, decorrelating_axes


def fourier_parts(windows):
    """LPQ's eight numbers for each square window, from the full transform about its centre."""
    spectra = np.fft.fft2(np.fft.ifftshift(windows, axes=(-2, -1)))
    lowest = spectra[..., [0, 1, 1, -1], [1, 0, 1, 1]]
    return np.concatenate([lowest.real, lowest.imag], axis=-1)


def test_cells_run_along_rows_and_hold_shares():
    codes = np.array([[0, 0, 1, 1], [0, 1, 1, 1], [2, 2, 0, 2], [2, 2, 0, 2]])
    expected = [[0.75, 0.25, 0], [0, 1, 0], [0, 0, 1], [0.5, 0, 0.5]]
    assert cell_histograms(codes, 3, (2, 2)).reshape(4, 3).tolist() == expected
    assert cell_histograms(codes, 3, (2, 1)).tolist() == [3 / 8, 1 / 8, 4 / 8, 2 / 8, 4 / 8, 2 / 8]


def test_lbp_counts_uniform_patterns(images):
    image = images[0]
    y, x = np.indices(image.shape)
    brighter = np.stack(
        [
            ndimage.map_coordinates(
                image, [y - 2 * np.sin(t), x + 2 * np.cos(t)], order=1, mode="nearest"
            )
            >= image - 1e-9
            for t in np.arange(8) * np.pi / 4
        ],
        axis=-1,
    )
    is_uniform = (brighter != np.roll(brighter, 1, axis=-1)).sum(axis=-1) <= 2
    _, counts = np.unique(
        np.where(is_uniform, brighter @ 2 ** np.arange(8), -1), return_counts=True
    )
    histogram = LBP(grid=(1, 1)).transform([image])[0]
    # The order of the bins is arbitrary.
    assert_allclose(np.sort(histogram[histogram > 0]), np.sort(counts) / image.size)


@pytest.mark.parametrize(("window", "correlation"), [(3, 0), (7, 0), (7, 0.9)])
def test_lpq_codes_the_signs_of_each_windows_fourier_transform(window, correlation, images):
    padded = np.pad(images[0], window // 2, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (window, window))
    parts = fourier_parts(windows) @ decorrelating_axes(window, correlation).T
    expected = cell_histograms((parts > 1e-7) @ 2 ** np.arange(8), 256, (2, 3))
    assert_array_equal(LPQ(window, correlation, (2, 3)).transform(images)[0], expected)


def test_lpq_axes_decorrelate_under_the_model():
    pixels = np.array(list(np.ndindex(5, 5)))
    covariance = 0.9 ** np.linalg.norm(pixels[:, None] - pixels, axis=2)
    filters = decorrelating_axes(5, 0.9) @ fourier_parts(np.eye(25).reshape(25, 5, 5)).T
    result = filters @ covariance @ filters.T
    assert result.diagonal().min() > 0.1
    assert_allclose(result, np.diag(result.diagonal()), atol=1e-10)


def test_lpq_tolerates_blur_better_than_lbp(orl):
    sharp = orl.images[::40]

    def share_of_counts_moved(descriptor):
        change = descriptor.transform(Defocus(2).transform(sharp)) - descriptor.transform(sharp)
        return abs(change).sum(axis=1).mean() / 2

    assert share_of_counts_moved(LPQ(grid=(1, 1))) < share_of_counts_moved(LBP(grid=(1, 1)))


def test_lpq_needs_an_odd_window(images):
    with pytest.raises(FacebenchError, match="window is 4: should be odd"):
        LPQ(window=4).transform(images)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern` to floating-point")
@pytest.mark.parametrize(("points", "radius"), [(8, 2), (4, 1), (5, 0.4), (16, 2.5), (17, 30)])
def test_lbp_has_scikit_images_bins_even_where_levels_tie(points, radius, images):
    images[1], images[2] = (images[1] // 100) * 77, (images[2] // 100) * 0.1
    margin = int(np.ceil(radius))
    for image, row in zip(images, LBP(points, radius, (2, 3)).transform(images), strict=True):
        codes = local_binary_pattern(np.pad(image, margin, "edge"), points, radius, "nri_uniform")
        codes = codes[margin:-margin, margin:-margin].astype(int)
        assert_array_equal(row, cell_histograms(codes, points * (points - 1) + 3, (2, 3)))
