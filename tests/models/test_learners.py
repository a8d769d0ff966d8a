"""One contract for every learner."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.svm import SVC

from benchmarks.study_rows import simulated, study_of
from hccdata.models.evaluation import discrimination
from hccdata.models.fold_runs import run_all
from hccdata.models.learners.linear import Svm
from hccdata.models.learners.registry import LEARNERS
from hccdata.models.learners.survival import Cox
from hccdata.models.plan import plans_of
from hccdata.models.predictors import fit_predictor
from hccdata.models.sample import values_of
from hccdata.models.target import Target
from hccdata.models.training_set import features_of
from hccdata.parallel.executor import Inline
from hccdata.stats.cox import fit_cox
from hccdata.stats.survival import cumulative_incidence


def untidy(seed):
    """With gaps, an infinity, a constant, a blank column and a category that matters."""
    rows, random = simulated(seed, 200, 4, effect=1.2, is_timed=True), np.random.default_rng(seed)
    stage = np.array(["I", "II", "III"])[np.digitize(rows["wide.f0"], [-0.5, 0.5])]
    return rows.drop("wide.f0").with_columns(
        pl.when(pl.Series(random.random(200) > 0.1)).then(pl.col("wide.f1")),
        pl.col("wide.f3").replace(rows["wide.f3"][0], np.inf),
        stage=pl.when(pl.Series(random.random(200) > 0.1)).then(pl.Series(stage)),
        constant=1.0,
        blank=pl.lit(None, pl.Float64),
    )


@pytest.mark.parametrize("imputation", ["median", "none"])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_finds_the_signal_in_untidy_rows_and_scores_alike_from_json(name, imputation):
    study = study_of(
        features=["clinical", "wide"], representations={"clinical": "*"}, learners=name, horizons="2 years",
        imputation=imputation, selection="none", validation="holdout",
    )  # fmt: skip
    [plan] = plans_of(rows := untidy(0), study, "")
    first, again = ({} for _ in range(2))
    [outcome] = run_all(plan.runs(), Inline(), first)[0].values()
    run_all(plan.runs(), Inline(), again)
    assert first == again

    risks = outcome.predicted.risks
    assert ((risks > 0) & (risks < 1)).all()
    assert discrimination(plan.sample.target[plan.held_out], risks) > 0.75
    pipeline = outcome.stored.pipeline
    assert sum(term.column == "stage" for term in pipeline.design.terms) == 2

    def rescored(rows):
        return pipeline.risks(pipeline.design.matrix(values_of(rows, pipeline.design.terms), None))

    assert rescored(rows[plan.held_out]) == pytest.approx(risks, abs=1e-12)
    assert np.isfinite(rescored(rows.head(1).with_columns(stage=pl.lit("never seen")))).all()


def native_scores(name, grown, matrix):
    import xgboost

    return {
        "gbdt": lambda: grown.decision_function(matrix),
        "lightgbm": lambda: grown.predict(matrix, raw_score=True),
        "xgboost": lambda: grown.predict(xgboost.DMatrix(matrix), output_margin=True),
        "catboost": lambda: grown.predict(matrix, prediction_type="RawFormulaVal"),
    }[name]()


@pytest.mark.parametrize("name", ["gbdt", "lightgbm", "xgboost", "catboost"])
def test_stored_trees_score_as_their_library_does(name):
    random, learner = np.random.default_rng(0), LEARNERS[name](trees=25, depth=3, learning_rate=0.3)
    matrix = random.standard_normal((300, 5)).round(1).astype(np.float32)
    label = random.random(300) < expit(matrix[:, 0] * matrix[:, 1] + matrix[:, 2] - 0.5)
    if learner.takes_gaps:
        matrix[::7, 0] = matrix[200::3, 2] = np.nan
    grown = learner.grow(matrix[:200], label[:200], random.uniform(0.5, 2, 200), seed=0)
    assert learner.export(grown).score(matrix) == pytest.approx(native_scores(name, grown, matrix), abs=1e-5)


def test_a_stored_kernel_scores_as_scikit_learn_does():
    rows = simulated(0, 80, 4, effect=1.0)
    matrix, target = features_of(rows).to_numpy(), Target.of(rows)
    expected = SVC(gamma=1 / 4, class_weight="balanced").fit(matrix, target.label).decision_function(matrix)
    assert Svm(kernel="rbf").fit(matrix, target, 0).score(matrix) == pytest.approx(expected, abs=1e-2)


def test_cox_on_more_columns_than_rows_is_the_full_ridge_solution():
    rows = simulated(0, 30, 60, effect=1.0, is_timed=True)
    matrix, target = features_of(rows).to_numpy(), Target.of(rows)
    expected = fit_cox(matrix, target.time, target.event, ridge=60).coefficients
    assert Cox().fit(matrix, target, 0).coefficients == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["cox", "rsf"])
def test_event_probabilities_allow_for_competing_events(name):
    rows = simulated(0, 600, 3, effect=0.5, is_timed=True)
    is_other = pl.Series(np.arange(600) % 3 == 0)
    target = Target.of(
        rows.with_columns(event=pl.col("event") & ~is_other, competing=pl.col("event") & is_other)
    )
    matrix, times = features_of(rows).to_numpy(), [365.0, 1000.0]
    predicted = fit_predictor(LEARNERS[name](), matrix, target, times, 0).event_probabilities(matrix, times)
    observed = cumulative_incidence(target.time, target.event, target.competing).at(times)
    assert predicted.mean(axis=0) == pytest.approx(observed, abs=0.025)
