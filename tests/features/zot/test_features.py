from collections import Counter

import numpy as np
import pytest
from scipy import ndimage, stats

from benchmarks.edge_phantoms import edge_phantom
from benchmarks.local_maps import reference_maps
from hccdata.digests import short_id
from hccdata.errors import DataError
from hccdata.features.extractor import Scan
from hccdata.features.zot.extractor import Params, Zot
from hccdata.features.zot.measures import window_pixels
from hccdata.features.zot.statistics import descriptors, local_maps
from hccdata.imaging.volume import Volume
from hccdata.segmentation.margins import ring

PHANTOM = edge_phantom(0, spacing=(0.8, 1.0))
TUMOR = PHANTOM.drawn()
BAND = ring(TUMOR, 3)
ARTERIAL, VENOUS = (
    Scan(one.volume, BAND, TUMOR) for one in (PHANTOM, edge_phantom(0, 25, 14, spacing=(0.8, 1.0)))
)


def extract(arterial=ARTERIAL, venous=VENOUS, **params):
    return Zot(Params(**params)).extract_phases([arterial, venous])


def test_output_is_pinned_to_the_algorithm_version():
    """If the numbers change on purpose, raise `algorithm_version` with the digest."""
    digest = short_id({name: f"{value:.5g}" for name, value in extract().items()})
    assert (Zot.algorithm_version, digest) == (1, "98395ec940b4")


def test_there_are_the_papers_654():
    columns = {column.name: column.description for column in Zot(Params()).columns()}
    assert set(columns) == set(extract())
    kinds = Counter("_".join(name.split("_")[:3]) for name in columns)
    for phase in ("arterial", "venous", "ratio"):
        parts = ("tumor_local", "zot_local", "zot_gradient", "tumor_size", "zot_size")
        assert [kinds[f"{phase}_{part}"] for part in parts] == [84, 120, 12, 1, 1]
    assert len(columns) == 654
    assert columns["ratio_zot_local_skewness_skewness"].endswith("S-s [ZOT, A/V]")


@pytest.mark.parametrize(("window", "decimals"), [((3, 3), 0), ((5, 7), 0), ((7, 3), 3)])
def test_local_maps_equal_generic_filter(window, decimals):
    random = np.random.default_rng(0)
    values = random.normal(10, 12, (2, 13, 15)).round(decimals)
    values[0, :6, :8] = 7
    values[random.random(values.shape) < 0.25] = np.nan
    centres = ~np.isnan(values) & (random.random(values.shape) < 0.9)
    found = local_maps(values, centres, window, 4.0)
    for name, expected in reference_maps(values, window, 4.0).items():
        np.testing.assert_allclose(found[name], expected[centres], rtol=1e-9, atol=1e-10, err_msg=name)


def test_descriptors_equal_scipys():
    values = np.random.default_rng(0).gamma(2, size=500)
    shares, top = np.histogram(values, 32)[0] / 500, np.sort(values)[-50:]
    assert descriptors(np.append(values, np.nan), 32) == pytest.approx(
        {
            "mean": values.mean(),
            "median": np.median(values),
            "skewness": stats.skew(values),
            "kurtosis": stats.kurtosis(values, fisher=False),
            "entropy": stats.entropy(shares, base=2),
            "uniformity": (shares**2).sum(),
            "sd": values.std(),
            "iqr": stats.iqr(values),
            "mad": stats.median_abs_deviation(values),
            "maximum": values.max(),
            "top_decile_mean": top.mean(),
            "top_decile_median": np.median(top),
        }
    )


def test_features_are_of_the_right_pixels_and_phase():
    found, plane = extract(window_within_region=False), VENOUS.volume.array[0].astype(float)
    magnitude = np.hypot(*np.gradient(ndimage.gaussian_filter(plane, (1.0, 0.8)), 0.8, 1.0))
    in_zone, in_tumor = BAND.to_array()[0], TUMOR.to_array()[0]
    assert found["venous_zot_gradient_mean"] == pytest.approx(magnitude[in_zone].mean())
    assert found["venous_zot_local_mean_sd"] == pytest.approx(
        ndimage.uniform_filter(magnitude, (7, 5))[in_zone].std()
    )
    assert found["venous_tumor_local_median_mean"] == pytest.approx(
        ndimage.median_filter(plane, (7, 5))[in_tumor].mean()
    )
    assert (
        found["ratio_zot_gradient_mean"]
        == found["arterial_zot_gradient_mean"] / found["venous_zot_gradient_mean"]
    )
    assert (found["venous_zot_size"], found["venous_tumor_size"]) == pytest.approx(
        (BAND.voxels * 0.8, TUMOR.voxels * 2)
    )


def test_a_ratio_over_zero_is_a_gap():
    flat = Volume(np.where(TUMOR.to_array(), 60, 100), TUMOR.grid)
    found = extract(venous=Scan(flat, BAND, TUMOR))
    assert found["venous_tumor_local_entropy_entropy"] == 0
    assert np.isnan(found["ratio_tumor_local_entropy_entropy"])
    assert not np.isinf(list(found.values())).any()


def test_windows_are_odd_and_bounded():
    assert window_pixels(5, np.array([0.7, 4.0])) == (7, 3)
    assert window_pixels(4, np.array([1.0000001, 0.9999999])) == (5, 5)
    with pytest.raises(DataError, match="limit is 51"):
        window_pixels(5, np.array([0.001, 0.001]))
