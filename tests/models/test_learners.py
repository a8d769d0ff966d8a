"""One contract for every learner."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.svm import SVC
from sksurv.util import Surv

from benchmarks.study_rows import simulated
from hccdata.models.estimators import StudyClassifier, StudySurvival
from hccdata.models.evaluation import discrimination
from hccdata.models.learners.linear import Svm
from hccdata.models.learners.registry import LEARNERS
from hccdata.models.learners.survival import Cox
from hccdata.models.pipeline import Pipeline
from hccdata.models.predictors import fit_predictor
from hccdata.models.target import Target
from hccdata.models.training_set import features_of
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
    rows = untidy(0)
    features, outcome = features_of(rows), Surv.from_arrays(rows["event"], rows["time_days"])
    estimator = StudySurvival(name, {"imputation": imputation, "selection": "none"}, horizon_days=730)
    risks = cross_val_predict(estimator, features, outcome, cv=3)
    assert ((risks >= 0) & (risks <= 1)).all()
    assert discrimination(Target.of(rows, 730), risks[:, None]) > 0.75

    fitted, again = (clone(estimator).fit(features, outcome) for _ in range(2))
    stored = fitted.pipeline_.model_dump_json()
    assert stored == again.pipeline_.model_dump_json()
    again.pipeline_ = Pipeline.model_validate(json.loads(stored, parse_constant=pytest.fail))
    assert again.predict(features) == pytest.approx(fitted.predict(features), abs=1e-12)
    assert sum(term.column == "stage" for term in fitted.pipeline_.design.terms) == 3
    alone = features.head(1).with_columns(stage=pl.lit("never seen"))
    assert fitted.predict(alone) == pytest.approx(fitted.predict(pl.concat([alone, features]))[:1])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_classifier_works_with_scikit_learns_tools(classes):
    matrix, label = make_classification(
        150, 30, n_informative=3, n_classes=classes, class_sep=2, random_state=0
    )
    label = np.array(["a", "b", "c"])[label]
    search = GridSearchCV(StudyClassifier(), {"learner": ["logistic", "lightgbm"]}, cv=3).fit(matrix, label)
    assert search.best_score_ > 0.75
    probabilities = cross_val_predict(StudyClassifier(), matrix, label, cv=3, method="predict_proba")
    assert probabilities.sum(axis=1) == pytest.approx(np.ones(150))
    assert np.mean(search.classes_[probabilities.argmax(axis=1)] == label) > 0.65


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


@pytest.mark.parametrize("name", ["gbdt", "lightgbm", "xgboost", "catboost"])
def test_the_first_trees_of_a_long_fit_are_the_short_fit(name):
    rows = simulated(0, 80, 6, effect=1.0)
    matrix, target = features_of(rows).to_numpy(), Target.of(rows)
    short, long = (LEARNERS[name](trees=trees).fit(matrix, target, 0) for trees in (10, 30))
    assert long.first(10).score(matrix) == pytest.approx(short.score(matrix))


@pytest.mark.parametrize("name", ["gbdt", "lightgbm", "xgboost", "catboost"])
def test_rows_too_few_to_split_get_the_prevalence(name):
    matrix, target = np.arange(4.0)[:, None], Target(np.array([False, True, False, False]), np.zeros(4, bool))
    assert expit(LEARNERS[name](trees=2).fit(matrix, target, 0).score(matrix)) == pytest.approx(
        [0.25] * 4, abs=0.06
    )


def test_catboost_fits_the_few_rows_of_a_small_inner_fold():
    matrix, target = np.arange(4.0)[:, None], Target(np.arange(4) > 1, np.zeros(4, bool))
    scores = LEARNERS["catboost"](row_fraction=0.3).fit(matrix, target, 0).score(matrix)
    assert scores[0] < scores[3]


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
