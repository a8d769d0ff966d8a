import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from hccdata.features.nuclei import catalog
from hccdata.features.nuclei.roi import summarise

NAMES = [column.name for column in catalog.NUCLEUS_COLUMNS]


def nuclei(count, side_um=200):
    random = np.random.default_rng(0)
    columns = dict(zip(NAMES, random.gamma(3, 10, (len(NAMES), count)), strict=True))
    x, y = random.uniform(0, side_um, (2, count))
    return pl.DataFrame(
        columns | {"x_um": x, "y_um": y, "AreaShape_Orientation": random.normal(0, 20, count)}
    )


def haralick(pairs):
    """As Haralick, Shanmugam and Dinstein define them, for levels from 1."""
    share = pairs / pairs.sum()
    first, second = np.indices(share.shape) + 1
    sums, differences = (
        np.bincount(of.ravel(), share.ravel()) for of in (first + second, abs(first - second))
    )
    mean = (first * share).sum()
    variance = ((first - mean) ** 2 * share).sum()
    apart = np.outer(share.sum(1), share.sum(0))
    joint, marginal = stats.entropy(share.ravel(), base=2), stats.entropy(share.sum(0), base=2)
    crossed = -(share[share > 0] * np.log2(apart[share > 0])).sum()
    return {
        "AngularSecondMoment": (share**2).sum(),
        "Contrast": ((first - second) ** 2 * share).sum(),
        "Correlation": ((first * second * share).sum() - mean**2) / variance,
        "Variance": variance,
        "InverseDifferenceMoment": (share / (1 + (first - second) ** 2)).sum(),
        "SumAverage": ((first + second) * share).sum(),
        "SumVariance": ((first + second - 2 * mean) ** 2 * share).sum(),
        "SumEntropy": stats.entropy(sums, base=2),
        "Entropy": joint,
        "DifferenceVariance": float(np.cov(np.arange(8), aweights=differences, bias=True)),
        "DifferenceEntropy": stats.entropy(differences, base=2),
        "InfoMeas1": (joint - crossed) / marginal,
        "InfoMeas2": np.sqrt(1 - np.exp(-2 * (stats.entropy(apart.ravel(), base=2) - joint))),
    }


def test_every_feature_equals_a_plain_reference():
    table = nuclei(60)
    distances = cdist(*[table["x_um", "y_um"].to_numpy()] * 2) + np.diag([np.inf] * 60)
    neighbours = {"nearest": stats.rankdata(distances, axis=1) <= 5, "local": distances <= 50}
    nearest = distances.min(axis=1)
    expected = {
        "Density_Nuclei": 1500,
        "Density_AreaFraction": table["AreaShape_Area"].sum() / 200**2,
        "Density_NearestDistance_mean": nearest.mean(),
        "Density_NearestDistance_sd": stats.tstd(nearest),
        "Density_ClarkEvans": nearest.mean() / (0.5 * 200 / np.sqrt(60)),
    }
    for name in NAMES:
        values = table[name].to_numpy()
        if name == "AreaShape_Orientation":
            values = abs((values - stats.circmean(values, 90, -90) + 90) % 180 - 90)
        spread = [
            values.mean(),
            stats.tstd(values),
            stats.skew(values),
            *np.quantile(values, (0.1, 0.5, 0.9)),
        ]
        expected |= {f"{name}_{one}": value for one, value in zip(catalog.STATISTICS, spread, strict=True)}
        low, high = np.quantile(values, (0.01, 0.99))
        levels = ((values - low) / (high - low) * 8).clip(0, 7).astype(int)
        for neighbourhood, is_near in neighbours.items() if name in catalog.COOCCURRING else ():
            pairs = np.zeros((8, 8))
            for one, other in np.argwhere(is_near):
                pairs[levels[one], levels[other]] += 1
                pairs[levels[other], levels[one]] += 1
            expected |= {
                f"CFLCM_{name}_{neighbourhood}_{one}": value for one, value in haralick(pairs).items()
            }
    assert len(expected) == len(catalog.ROI_COLUMNS) == 907
    assert summarise(table, 0.04) == pytest.approx(expected)


def test_like_neighbours_show_in_the_matrix_and_not_in_the_distribution():
    mixed = nuclei(400)
    graded = mixed.sort("x_um").with_columns(pl.col("AreaShape_Area").sort())
    mixed, graded = summarise(mixed, 0.04), summarise(graded, 0.04)
    assert mixed["AreaShape_Area_sd"] == pytest.approx(graded["AreaShape_Area_sd"])
    name = "CFLCM_AreaShape_Area_nearest_Correlation"
    assert abs(mixed[name]) < 0.1
    assert graded[name] > 0.9


def test_the_angle_of_the_section_does_not_matter():
    table = nuclei(50)
    turned = table.with_columns((pl.col("AreaShape_Orientation") + 170) % 180 - 90)
    assert summarise(turned, 0.04) == pytest.approx(summarise(table, 0.04))


@pytest.mark.parametrize(
    ("count", "side_um", "defined"),
    [(0, 10, 2), (1, 10, 2 + 4 * 81), (2, 10, 907 - 81), (2, 5000, 907 - 81 - 208), (3, 10, 907)],
)
def test_what_few_nuclei_leave_undefined_is_a_gap(count, side_um, defined):
    values = summarise(nuclei(count, side_um), 0.25)
    assert values["Density_Nuclei"] == 4 * count
    assert np.isfinite(list(values.values())).sum() == defined


def test_identical_nuclei_are_homogeneous():
    values = summarise(nuclei(20).with_columns(pl.lit(0.1, pl.Float32).alias(name) for name in NAMES), 0.04)
    assert np.isfinite(list(values.values())).all()
    assert values["CFLCM_AreaShape_Area_local_Contrast"] == values["AreaShape_Area_skewness"] == 0
