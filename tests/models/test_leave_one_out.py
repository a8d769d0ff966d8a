import numpy as np
import polars as pl
import pytest

from benchmarks.leave_one_out import SEARCH, noise, pooled
from benchmarks.study_rows import simulated, study_of
from hccdata.models.plan import plans_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline
from hccdata.stats.discrimination import auc, delong_variance, tying_alike

LEAVE_ONE_OUT = {"scheme": "leave_one_out", "bootstraps": 20}


@pytest.mark.parametrize("features", [0, 30])
def test_noise_is_at_chance_even_where_patients_share_their_features(features):
    assert np.mean([pooled(noise(seed, features), seed) for seed in range(20)]) == pytest.approx(
        0.5, abs=0.06
    )


def test_pairs_with_one_profile_count_half():
    random = np.random.default_rng(0)
    event, risk, profile = random.random(50) < 0.4, random.random(50).round(1), random.integers(4, size=50)
    won = (np.sign(risk[event][:, None] - risk[~event]) + 1) / 2
    expected = np.where(profile[event][:, None] == profile[~event], 0.5, won).mean()
    assert tying_alike(lambda one: auc(event, one), risk, profile) == pytest.approx(expected)


def test_the_interval_triples_delongs_variance():
    rows = noise(0, 5)
    [model] = train(rows, study_of(selection="none", validation=LEAVE_ONE_OUT), Inline())
    variance, row = (
        delong_variance(rows["event"].to_numpy(), model.predictions["risk"].to_numpy()),
        model.metrics[0],
    )
    assert row["ci_high"] - row["value"] == pytest.approx(1.96 * np.sqrt(3 * variance), rel=1e-3)


def test_every_fold_trains_on_the_same_mix_of_outcomes():
    rows = simulated(0, 60, 2, is_timed=True)
    [plan] = plans_of(rows, study_of(horizons="3 years", validation=LEAVE_ONE_OUT), "the file")
    mixes = {tuple(np.bincount(plan.sample.target.strata[split.train] + 1)) for split in plan.splits}
    assert mixes == {tuple(np.bincount(plan.sample.target.strata + 1) - 1)}


def test_a_patients_features_shape_neither_the_bins_nor_the_threshold_of_their_fold():
    """The first patient's fold is given a probe whose risk must not move when the patient's values do."""
    rows = simulated(0, 24, 5, effect=1.0)
    probe = rows.head(1).with_columns(pl.col("^wide.*$") * 0, lesion=pl.lit("probe"))
    study = study_of(
        learners="xgboost", selection="none", parameters={"xgboost": {"trees": 10, "min_child_weight": 0.2}},
        tuning=SEARCH, threshold="youden", validation=LEAVE_ONE_OUT,
    )  # fmt: skip
    altered = rows.with_columns(pl.col("^wide.*$") + 0.7 * (pl.int_range(24) == 0))
    first, second = (
        train(pl.concat([one, probe]), study, Inline())[0].predictions.partition_by("lesion", as_dict=True)
        for one in (rows, altered)
    )
    assert first["probe",].equals(second["probe",])
    assert not first[None,].equals(second[None,])
