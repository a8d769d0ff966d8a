from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from hccdata.errors import DataError
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from tests.support import GRID

ARRAY = np.random.default_rng(0).integers(-50, 50, GRID.shape).astype(np.int16)
INSIDE = np.zeros(GRID.shape, bool)
INSIDE[2:5, 3:9, 1:7] = ARRAY[2:5, 3:9, 1:7] > -20


def stored_as(array, orientation):
    return Volume.of(sitk.DICOMOrient(GRID.image_of(array), orientation))


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "SPL", "AIR", "ILA"])
def test_canonical_form_does_not_depend_on_storage(orientation):
    volume = stored_as(ARRAY.astype(np.float64), orientation).canonical()
    assert volume.array.dtype == np.int16
    assert np.array_equal(volume.array, ARRAY)
    assert volume.grid.matches(GRID)
    labels = stored_as(INSIDE.view(np.uint8), orientation)
    mask = Mask.of(labels.array > 0, labels.grid)
    assert np.array_equal(mask.canonical().to_array(), INSIDE)
    assert np.array_equal(mask.on(GRID).to_array(), INSIDE)


def test_rounding_in_the_origin_is_accepted():
    shifted = replace(GRID, origin=(-10.00001, 5.0, 30.002))
    assert np.array_equal(Mask.of(INSIDE, shifted).on(GRID).to_array(), INSIDE)


def test_a_mask_saved_as_a_crop_finds_its_place():
    mask = Mask.of(INSIDE, GRID)
    assert np.array_equal(mask.cropped(mask.box).on(GRID).to_array(), INSIDE)


def test_a_mask_that_lies_elsewhere_is_refused():
    with pytest.raises(DataError, match="100% of the mask lies outside"):
        Mask.of(INSIDE, replace(GRID, origin=(200.0, 5.0, 30.0))).on(GRID)


def test_the_stored_form_keeps_voxels_and_grid():
    restored = Mask.from_bytes(Mask.of(INSIDE, GRID).to_bytes())
    assert np.array_equal(restored.to_array(), INSIDE)
    assert restored.grid == GRID
