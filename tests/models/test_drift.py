import numpy as np
import polars as pl
import pytest
from scipy import stats

from hccdata.models.drift import drift_rows, out_of_range_rows
from hccdata.models.training_summary import Distribution, Numbers, TrainingSummary


def population(random, count):
    """Smooth, skewed, tied, rare and gappy."""
    return pl.DataFrame(
        {
            "normal": random.standard_normal(count),
            "skewed": random.lognormal(3, 2, count),
            "tumours": 1.0 + random.poisson(0.3, count),
            "cause": random.choice(["HBV", "HCV", "rare"], count, p=[0.6, 0.37, 0.03]),
            "gappy": np.where(random.random(count) < 0.2, np.nan, random.random(count)),
        }
    ).fill_nan(None)


def summary_of(rows):
    everyone = pl.repeat(True, rows.height, eager=True)
    distributions = {one.name: Distribution.of(one, everyone) for one in rows}
    return TrainingSummary(patients=rows.height, kinds={}, distributions=distributions)


def drifted(summary, rows):
    return {(row["feature"], row["measure"]) for row in drift_rows(summary, rows) if row["has_drifted"]}


@pytest.mark.parametrize(("trained", "scored"), [(30, 1), (100, 3), (100, 10), (25, 200), (200, 200)])
def test_the_training_population_seldom_raises_an_alarm(trained, scored):
    random = np.random.default_rng(trained + scored)
    alarms = [
        drifted(summary_of(population(random, trained)), population(random, scored)) for _ in range(100)
    ]
    assert sum(map(bool, alarms)) <= 5


def test_each_kind_of_shift_is_named():
    random = np.random.default_rng(0)
    summary, rows = summary_of(population(random, 150)), population(random, 60)
    shifts = {
        ("normal", "median"): pl.col("normal") + 1,
        ("skewed", "median"): pl.col("skewed") * 1000,
        ("tumours", "median"): pl.col("tumours").clip(2),
        ("cause", "share"): pl.col("cause").replace("HCV", "hepatitis C"),
        ("gappy", "gaps"): pl.lit(None, pl.Float64).alias("gappy"),
    }
    for expected, shift in shifts.items():
        assert drifted(summary, rows.with_columns(shift)) == {expected}


def test_a_trifle_is_no_drift_however_significant():
    random = np.random.default_rng(0)
    old, new = (pl.DataFrame({"x": random.standard_normal(20_000) + shift}) for shift in (0, 0.1))
    [row] = drift_rows(summary_of(old), new)
    assert row["adjusted_p"] < 1e-6
    assert not row["has_drifted"]


def test_distances_and_p_values_agree_with_scipy():
    random = np.random.default_rng(1)
    old, new = random.standard_normal(200), random.standard_normal(50) + 0.8
    [row], exact = (
        drift_rows(summary_of(pl.DataFrame({"x": old})), pl.DataFrame({"x": new})),
        stats.ks_2samp(old, new),
    )
    assert exact.statistic - 0.05 <= row["distance"] <= exact.statistic
    assert row["adjusted_p"] >= exact.pvalue
    sexes = (pl.DataFrame({"sex": ["F"] * women + ["M"] * men}) for women, men in ((30, 70), (12, 8)))
    [row] = drift_rows(summary_of(next(sexes)), next(sexes))
    assert row["adjusted_p"] == pytest.approx(2 * stats.fisher_exact([[30, 70], [12, 8]], "less").pvalue)


def test_values_beyond_the_range_and_new_categories_are_listed():
    summary = summary_of(pl.DataFrame({"age": [40.0, 60, 80], "sex": ["F", "M", None]}))
    rows = pl.DataFrame(
        {"patient_id": list("ABCD"), "age": [40.0, 80.5, None, 39], "sex": ["F", None, "X", "M"]}
    )
    outside = out_of_range_rows(summary, rows["patient_id",], rows.drop("patient_id"))
    assert outside["patient_id", "number", "category", "training_high"].rows() == [
        ("B", 80.5, None, 80),
        ("C", None, "X", None),
        ("D", 39, None, 80),
    ]


def test_a_shared_range_is_round():
    widened = Numbers(low=41.3, high=78.2, median=60, below=[]).widened()
    assert (widened.low, widened.high) == (40, 80)
