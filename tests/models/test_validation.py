import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator

from hccdata.models.pipeline import Pipeline
from hccdata.models.target import Target
from hccdata.models.training_set import KEY_COLUMNS, features_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline
from hccdata.stats.discrimination import auc, c_index
from hccdata.workspace.study import Study

STUDY = Study(train_on="a", outcome="b", features=["c"], validation={"repeats": 1})


def noise(seed, patients=80, features=200):
    random = np.random.default_rng(seed)
    outcome = {
        "time_days": random.integers(1, 60, patients) * 1.0,
        "event": random.random(patients) < 0.6,
        "competing": False,
    }
    ids = {"patient_id": [str(number) for number in range(patients)], "class": None}
    keys = pl.DataFrame(dict.fromkeys(KEY_COLUMNS) | ids | outcome)
    return keys.hstack(pl.DataFrame(random.standard_normal((patients, features))))


def test_metrics_equal_independent_implementations():
    target, risk = Target.of(noise(0), 30.5), noise(0)["column_0"].round(1).to_numpy()
    assert auc(target.label, risk, target.weight) == pytest.approx(
        roc_auc_score(target.label, risk, sample_weight=target.weight)
    )
    assert c_index(target.time, target.event, risk) == pytest.approx(
        concordance_index_censored(target.event, target.time, risk)[0]
    )


def test_censoring_weights_reproduce_kaplan_meier():
    target = Target.of(noise(1), 30.5)
    times, survival = kaplan_meier_estimator(target.event, target.time)
    assert np.average(target.label, weights=target.weight) == pytest.approx(1 - survival[times <= 30.5][-1])


def test_selection_inside_the_folds_stays_at_chance_on_noise():
    values = [train(noise(seed), STUDY, Inline())[0].metrics[0]["value"] for seed in range(10)]
    assert np.mean(values) == pytest.approx(0.5, abs=0.04)


def test_a_lasso_that_keeps_nothing_falls_back():
    fits = [
        Pipeline.fit(features_of(noise(seed)), Target.of(noise(seed), None), "cox", STUDY)
        for seed in range(5)
    ]
    assert {len(fit.terms) for fit in fits if fit.selected_by_fallback} == {3}
