import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.study_rows import simulated, study_of
from hccdata.models.learners.binned import Binned
from hccdata.models.learners.boosting import XgBoost
from hccdata.models.target import Target
from hccdata.models.training_set import features_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("settings", [{"depth": 1, "l2": 0}, {"depth": 3, "min_child_weight": 2.5, "l2": 4}])
def test_without_random_draws_the_trees_are_xgboosts(gaps, settings):
    rows, random = simulated(0, 300, 70, effect=1.0, is_timed=True), np.random.default_rng(0)
    matrix, target = features_of(rows).to_numpy(writable=True), Target.of(rows, 900)
    matrix[:, 0], matrix[:, 1], matrix[:, 69] = matrix[:, 0] > 0, matrix[:, 1].round(), matrix[:, 2]
    matrix[random.random(matrix.shape) < gaps] = np.nan
    matrix[:, 2], matrix[:, 3] = np.nan, 1
    learner = XgBoost(trees=25, learning_rate=0.2, row_fraction=1, feature_fraction=1, **settings)
    known = matrix[target.weight > 0]
    expected = learner.fit(matrix, target, 0).score(known)
    assert Binned.of(matrix, target).fit(learner, 0).score(known) == pytest.approx(expected, abs=1e-4)


def test_with_random_draws_they_predict_new_patients_as_xgboosts_do():
    rows = simulated(0, 1100, 40, effect=1.0)
    matrix, target = features_of(rows).to_numpy(), Target.of(rows)
    learner, first = (
        XgBoost(trees=60, learning_rate=0.1, row_fraction=0.6, feature_fraction=0.2),
        np.arange(100),
    )
    binned = Binned.of(matrix[first], target[first])
    ours = np.array([binned.fit(learner, seed).score(matrix[100:]) for seed in range(12)])
    theirs = np.array(
        [learner.fit(matrix[first], target[first], seed).score(matrix[100:]) for seed in range(12)]
    )
    assert np.corrcoef(ours.mean(axis=0), theirs.mean(axis=0))[0, 1] > 0.97
    assert ours.std(axis=0).mean() == pytest.approx(theirs.std(axis=0).mean(), rel=0.1)
    our_auc, their_auc = (
        np.mean([roc_auc_score(target.label[100:], one) for one in of]) for of in (ours, theirs)
    )
    assert our_auc == pytest.approx(their_auc, abs=0.02)


def test_a_search_bins_each_split_once_and_stops_its_losers(monkeypatch):
    calls, of, fit = [], Binned.of, Binned.fit
    monkeypatch.setattr(Binned, "of", lambda *given: calls.append("bin") or of(*given))
    monkeypatch.setattr(Binned, "fit", lambda *given: calls.append("fit") or fit(*given))
    tuning = {"search": "random", "trials": 20, "folds": 10, "test_fraction": 0.1, "race": True}
    study = study_of(
        learners="xgboost", selection="none", tuning=tuning, threshold="youden",
        validation={"scheme": "holdout", "bootstraps": 20},
    )  # fmt: skip
    train(simulated(0, 100, 10, effect=1.0), study, Inline())
    assert (calls.count("bin"), calls.count("fit")) == (10, 2 * 20 + 10 + 5 + 3 + 2 + 4)
