"""`at_scale` makes a degradation do the same to a face at another size."""

import numpy as np
import pytest

from facebench import (
    Defocus,
    FacebenchError,
    GaussianBlur,
    GaussianNoise,
    Jpeg,
    LowResolution,
    Misalign,
    Motion,
    PhotonCounting,
    Resize,
    SaltAndPepper,
    Turbulence,
)


@pytest.mark.parametrize(
    "operation",
    [
        Defocus(8),
        Motion(20, 45),
        GaussianBlur(4),
        LowResolution(11.4),
        Misalign(8, random_state=0),
        Turbulence(3, sigma=3, random_state=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize("factor", [0.5, 3])
def test_degrading_then_resizing_equals_resizing_then_degrading(operation, factor, orl):
    faces, resize = orl.images[::100], Resize((round(92 * factor), round(112 * factor)))
    expected = resize.transform(operation.transform(faces))
    scaled, unscaled = (
        abs(each.transform(resize.transform(faces)) - expected).mean()
        for each in (operation.at_scale(factor), operation)
    )
    assert scaled < unscaled / 5


@pytest.mark.parametrize("operation", [GaussianNoise(), PhotonCounting(), SaltAndPepper(), Jpeg()])
def test_what_has_no_length_stays(operation):
    assert operation.at_scale(3).get_params() == operation.get_params()


def test_an_image_that_is_small_already_loses_no_resolution(images):
    np.testing.assert_array_equal(LowResolution(2).at_scale(0.3).transform(images), images)


def test_a_length_that_grows_past_its_limit_is_refused():
    with pytest.raises(FacebenchError, match=r"200 times as large, radius is 1600.*data\.size"):
        Defocus(8).at_scale(200)
