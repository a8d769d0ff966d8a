from dataclasses import replace

import numpy as np
import pytest
import torch

from hccdata.errors import DataError
from hccdata.features.cnn.extractor import Params
from hccdata.features.cnn.slices import pictures_of
from hccdata.features.extractor import Scan
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.whole import WHOLE_IMAGE, whole_region

GRID = Grid((80, 72, 14), (1.0, 1.5, 4.0), (-30.0, 10.0, 200.0))
VOXELS = np.random.default_rng(0).uniform(0, 100, GRID.shape).astype(np.float32)
BOX = np.s_[1:13, 4:68, 8:72]
FIXED = Params(slices=4, size=32, window=(0, 100))


def box_on(grid, box=BOX):
    inside = np.zeros(grid.shape, bool)
    inside[box] = True
    return Mask.of(inside, grid)


def moved(millimetres):
    return replace(GRID, origin=tuple(np.add(GRID.origin, millimetres)))


FIRST = Scan(Volume(VOXELS, GRID), box_on(GRID))


def test_a_picture_is_the_middle_of_its_slab_averaged_down():
    expected = VOXELS[BOX][1::3].reshape(4, 32, 2, 32, 2).mean(axis=(2, 4)) / 100
    np.testing.assert_allclose(pictures_of([FIRST], FIXED), np.stack([expected] * 3, -1), atol=1e-5)


def test_a_small_box_is_enlarged_as_torch_does():
    whole = Scan(FIRST.volume, whole_region(WHOLE_IMAGE, GRID, None, []))
    pictures = pictures_of([whole], Params(slices=14, size=100, window=(0, 100)))
    expected = torch.nn.functional.interpolate(torch.from_numpy(VOXELS)[None], (100, 100), mode="bilinear")[0]
    np.testing.assert_allclose(pictures[..., 0], expected / 100, atol=1e-4)


def test_phases_meet_in_physical_space_and_follow_their_own_masks():
    cropped = Volume(VOXELS, GRID).cropped(np.s_[1:14, 2:70, 5:80])
    breathed = moved([3.3, -2, 11])
    scans = [
        Scan(cropped, None),
        FIRST,
        Scan(Volume(VOXELS, breathed), box_on(breathed, np.s_[3:11, 9:63, 20:60])),
    ]
    pictures = pictures_of(scans, FIXED)
    np.testing.assert_allclose(pictures, pictures_of([FIRST], FIXED), atol=1e-4)


def test_the_box_of_a_whole_image_stays_where_it_is():
    longer = Volume(np.concatenate([VOXELS, VOXELS]), replace(GRID, size=(80, 72, 28)))
    scans = [Scan(one, whole_region(WHOLE_IMAGE, one.grid, None, [])) for one in (FIRST.volume, longer)]
    pictures = pictures_of(scans, FIXED)
    np.testing.assert_allclose(pictures[..., 0], pictures[..., 1], atol=1e-5)


def test_each_phase_has_its_own_grey_scale_and_the_last_fills_the_channels():
    brighter, other = Volume(VOXELS * 7 + 50, GRID), Volume(VOXELS[::-1], GRID)
    params = Params(slices=4, size=32)
    pictures = pictures_of([FIRST, Scan(brighter, None), Scan(other, None)], params)
    np.testing.assert_allclose(pictures[..., 0], pictures[..., 1], atol=1e-5)
    assert (pictures == 0).mean() == pytest.approx(0.01, abs=0.001) and pictures.max() == 1
    np.testing.assert_array_equal(pictures_of([FIRST, Scan(other, None)], params), pictures[..., [0, 2, 2]])


def test_what_a_phase_does_not_cover_is_black_up_to_half_of_the_box():
    pictures = pictures_of([FIRST, Scan(Volume(VOXELS, moved([0, 0, 14])), None)], FIXED)
    assert [bool(picture[..., 1].any()) for picture in pictures] == [False, True, True, True]
    with pytest.raises(DataError, match="covers only 0% of the box"):
        pictures_of([FIRST, Scan(Volume(VOXELS, moved([0, 0, 500])), None)], FIXED)


def test_a_window_that_misses_the_scan_is_refused():
    with pytest.raises(DataError, match="single shade"):
        pictures_of([FIRST], Params(window=(500, 900)))
