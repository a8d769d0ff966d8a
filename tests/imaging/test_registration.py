from dataclasses import replace

import numpy as np
import pytest

from hccdata.imaging.mask import Mask
from hccdata.imaging.registration import register
from hccdata.imaging.volume import Volume
from hccdata.ingest.volumes import read_volume
from tests.support import DATA, needs_data


@needs_data
@pytest.mark.parametrize("breath_mm", [(2, -3, 6), (-5, 8, 30), (3, 6, -28)])
def test_a_real_lesion_is_found_after_a_deep_breath_and_a_change_of_contrast(breath_mm):
    scan, labels = (read_volume(DATA / f"liver_ct/{kind}/lits_05.nii.gz") for kind in ("images", "labels"))
    noise = np.random.default_rng(0).normal(0, 10, scan.grid.shape)
    enhanced = scan.array + noise - 40 * (labels.array == 1) + 60 * (labels.array == 2)
    later = Volume(enhanced, replace(scan.grid, origin=tuple(np.add(scan.grid.origin, breath_mm))))
    motion = register(scan, Mask.of(labels.array == 2, scan.grid), later)
    np.testing.assert_allclose(motion.GetTranslation(), breath_mm, atol=1)
