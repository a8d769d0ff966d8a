import numpy as np
import pytest
from sksurv.ensemble import RandomSurvivalForest
from sksurv.nonparametric import nelson_aalen_estimator
from sksurv.util import Surv
from statsmodels.duration.survfunc import survdiff

from hccdata.models import forest_kernels
from hccdata.models.forest import Forest, ForestSettings, permutation_importance
from hccdata.stats.discrimination import c_index, latest_first


def planted(rows, columns, seed=0, strength=1.0):
    """The first three columns raise the hazard."""
    random = np.random.default_rng(seed)
    matrix = random.standard_normal((rows, columns))
    time, censoring = (
        random.exponential(500 * np.exp(-strength * matrix[:, :3].sum(axis=1))),
        random.uniform(100, 2500, rows),
    )
    return matrix, np.ceil(np.minimum(time, censoring) / 10), time <= censoring


def test_the_split_statistic_is_the_log_rank_test():
    matrix, time, event = planted(80, 3)
    order = latest_first(time, event)
    values, time, event = matrix[order, 0].astype(np.float32), time[order], event[order]
    steps, variance = forest_kernels._risk_sets(time, event)
    cuts, sums = np.float32([-0.5, 0.3]), np.empty((4, 2), np.float32)
    forest_kernels.log_rank_of_cuts(values, cuts, event, event - np.cumsum(steps[::-1])[::-1], variance, sums)
    assert sums[2] ** 2 / sums[3] == pytest.approx(
        [survdiff(time, event, values <= cut)[0] for cut in cuts], rel=1e-4
    )


def test_it_predicts_as_well_as_scikit_survival_and_survives_json():
    (matrix, time, event), (new, new_time, new_event) = planted(150, 12), planted(400, 12, seed=1)
    ours = Forest.fit(matrix, time, event, ForestSettings(trees=200), seed=0)
    theirs = RandomSurvivalForest(200, min_samples_leaf=6, random_state=0).fit(
        matrix, Surv.from_arrays(event, time)
    )
    assert (
        c_index(new_time, new_event, ours.risk(new))
        > c_index(new_time, new_event, theirs.predict(new)) - 0.015
    )
    assert np.array_equal(Forest.model_validate_json(ours.model_dump_json()).risk(new), ours.risk(new))
    assert Forest.fit(matrix, time, event, ForestSettings(trees=200), seed=0) == ours


def test_stumps_give_the_nelson_aalen_hazard():
    matrix, time, event = planted(300, 3)
    forest = Forest.fit(matrix, time, event, ForestSettings(trees=300, max_depth=0), seed=0)
    times, hazard = nelson_aalen_estimator(event, time)
    knots = np.array(forest.knots[:-2])
    assert forest.cumulative_hazard(matrix[:1], knots)[0] == pytest.approx(
        hazard[np.searchsorted(times, knots, "right") - 1], rel=0.03
    )


def test_importance_finds_planted_features_among_thousands():
    importance = permutation_importance(*planted(250, 3000), ForestSettings(trees=1000), seed=0, forests=3)
    assert {0, 1, 2} <= set(np.argsort(-importance)[:20])
