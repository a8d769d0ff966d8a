import numpy as np
import pytest

from hccdata.models.combat import Harmonisation
from hccdata.models.scaling import Scaling

# Rows 0, 2 and 5 as neuroCombat 0.2.12 harmonises them.
NEUROCOMBAT = [
    [0.2603, 0.1043, 1.2498, 0.5932, -0.1893, 0.8853],
    [-3.3358, -0.0629, -1.5096, -0.6466, -0.3831, 0.2553],
    [-1.3081, -0.0087, 0.0561, 1.1548, 1.4342, 1.3964],
]


def test_combat_is_neurocombats():
    sites = np.array(list("aabbbc") * 5)
    matrix = np.random.default_rng(0).standard_normal((30, 6)) * np.where(sites == "b", 2, 1)[:, None]
    matrix += (sites == "c")[:, None] * np.arange(6)
    fitted = Harmonisation.fit(matrix, sites, adapts=False)
    harmonised = fitted.apply(matrix, sites) * fitted.deviation + fitted.mean
    assert harmonised[[0, 2, 5]] == pytest.approx(np.array(NEUROCOMBAT), abs=2e-4)


def test_scaling_clips_at_numpys_percentiles_and_spares_rare_values():
    values = np.random.default_rng(0).lognormal(size=(200, 3))
    values[::9, 1], values[:, 2] = np.nan, np.arange(200) == 0
    fitted = Scaling.fit(values, clip_percent=2.5)
    expected = np.nanpercentile(values[:, :2], [2.5, 50, 97.5], axis=0)
    assert np.array([fitted.low, fitted.centre, fitted.high])[:, :2] == pytest.approx(expected)
    assert np.nanstd(fitted.apply(values)[:, :2], axis=0) == pytest.approx([1, 1])
    assert fitted.apply(values)[:2, 2] == pytest.approx([2 - 2 / 200, -2 / 200])
