import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator

from benchmarks.noise import on_noise
from benchmarks.study_rows import simulated, study_of
from hccdata.errors import DefinitionError, HccdataError
from hccdata.models import fold
from hccdata.models.target import Target
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline, attempt
from hccdata.parallel.local import LocalExecutor

QUICK = {"repeats": 1, "bootstraps": 20}


def trained(rows, executor=None, checkpoint=None, **settings):
    return train(rows, study_of(**{"validation": QUICK} | settings), executor or Inline(), checkpoint)


def metric(model, name="auc", estimate="cross_validation"):
    [row] = [row for row in model.metrics if (row["metric"], row["estimate"]) == (name, estimate)]
    return row


def with_clinical(rows):
    return rows.rename({"wide.f0": "age"})


def test_noise_stays_at_chance_and_the_papers_order_inflates_it():
    honest, covered, optimistic = np.mean([on_noise(seed, 80, 300, 1) for seed in range(20)], axis=0)
    assert honest == pytest.approx(0.5, abs=0.04)
    assert covered >= 0.9
    assert optimistic > 0.68


def test_oversampling_before_the_split_is_inflated_too():
    rows = simulated(0, 120, 60).with_columns(event=pl.int_range(120) % 5 == 0)
    [model] = trained(rows, selection="none", oversampling="smote", paper_order=True)
    assert metric(model)["value"] < 0.6 < 0.75 < metric(model, estimate="paper_order")["value"]
    assert model.predictions["estimate"].unique().to_list() == ["cross_validation"]


@pytest.mark.parametrize(
    "settings",
    [
        {"learners": "svm", "threshold": "youden", "oversampling": "smote"},
        {
            "learners": ["logistic", "lightgbm"],
            "calibration": "isotonic",
            "tuning": {"search": "random", "trials": 2},
        },
        {"combat": "site", "selection": [{"method": "forest", "trees": 20}, "univariable", "backward_aic"]},
    ],
)
def test_held_out_patients_change_nothing_in_the_stored_model(settings):
    rows = simulated(0, 90, 30, effect=1.0).with_columns(
        cohort_site=(pl.int_range(90) % 2).cast(pl.String), index_date=pl.int_range(90).cast(pl.Date)
    )
    is_tested = pl.int_range(90) >= 62
    altered = rows.with_columns(
        pl.when(is_tested).then(pl.col("^wide.*$") * -3 + 5).otherwise(pl.col("^wide.*$")),
        event=pl.col("event") ^ is_tested,
    )
    settings |= {"validation": {"scheme": "by_date", "test_from": "1970-03-04", "bootstraps": 20}}
    first, second = (
        [(model.is_chosen, model.pipeline.model_dump_json()) for model in trained(one, **settings)]
        for one in (rows, altered)
    )
    assert first == second


def test_metrics_are_those_of_the_stored_predictions():
    rows = simulated(1, 120, 10, effect=0.8)
    [model] = trained(rows, threshold=0.5, validation={"repeats": 2, "bootstraps": 20})
    repeats = model.predictions.join(rows["patient_id", "event"], "patient_id").partition_by("repeat")
    assert all((one["is_high_risk"] == (one["risk"] >= 0.5)).all() for one in repeats)
    for name, score, column in [
        ("auc", roc_auc_score, "risk"), ("accuracy", accuracy_score, "is_high_risk"), ("f1", f1_score, "is_high_risk"),
    ]:  # fmt: skip
        row = metric(model, name)
        assert row["value"] == pytest.approx(np.mean([score(one["event"], one[column]) for one in repeats]))
        assert row["ci_low"] < row["value"] < row["ci_high"]


def test_a_holdout_is_stratified_and_its_c_index_is_scikit_survivals():
    rows = simulated(2, 130, 10, effect=0.8, is_timed=True)
    [model] = trained(rows, validation="holdout")
    tested = model.predictions.join(rows, "patient_id")
    assert tested.height == 39
    assert tested["event"].sum() == pytest.approx(0.3 * rows["event"].sum(), abs=1)
    expected = concordance_index_censored(
        *(tested[name].to_numpy() for name in ("event", "time_days", "risk"))
    )
    assert metric(model, "c_index", "holdout")["value"] == pytest.approx(expected[0])
    by_time = (
        model.event_probabilities.group_by("time_days").agg(pl.col("probability").mean()).sort("time_days")
    )
    times, survival = kaplan_meier_estimator(rows["event"].to_numpy(), rows["time_days"].to_numpy())
    for time, probability in by_time.iter_rows():
        assert probability == pytest.approx(1 - survival[times <= time][-1], abs=0.1)


def test_weights_reproduce_kaplan_meier_where_dropping_overstates_the_risk():
    rows = simulated(1, 300, 1, is_timed=True)
    times, survival = kaplan_meier_estimator(rows["event"].to_numpy(), rows["time_days"].to_numpy())
    risk = 1 - survival[times <= 1095.75][-1]
    assert Target.of(rows, 1095.75).prevalence == pytest.approx(risk)
    assert Target.of(rows, 1095.75, "dropped").prevalence > risk + 0.04
    row = metric(trained(rows, horizons="3 years", censoring="dropped")[0])
    assert (row["censoring"], row["n"]) == ("dropped", (rows["event"] | (rows["time_days"] > 1095.75)).sum())


def test_the_best_of_many_is_not_credited_with_its_luck():
    representations = {f"only {number}": f"wide.f{number}" for number in range(12)}
    honest, lucky = [], []
    for seed in range(6):
        models = trained(simulated(seed, 60, 12), representations=representations, selection="none")
        [winner] = [model for model in models if model.is_chosen]
        honest.append(metric(winner)["value"])
        lucky.append(metric(winner, estimate="as_candidate")["value"])
        assert lucky[-1] >= max(metric(model)["value"] for model in models if model is not winner)
    assert np.mean(honest) < np.mean(lucky) - 0.05
    assert np.mean(honest) == pytest.approx(0.5, abs=0.08)


def test_clinical_variables_are_kept_and_compared_on_the_same_folds():
    rows = with_clinical(simulated(0, 80, 300, effect=0.7)).rename({"wide.f9": "irrelevant"})
    full, comparator = trained(rows, features=["clinical", "wide"])
    assert (full.is_chosen, comparator.is_chosen) == (True, False)
    assert comparator.candidate.representation.name == "clinical"
    assert full.predictions["patient_id", "fold"].equals(comparator.predictions["patient_id", "fold"])
    assert {"age", "irrelevant"} <= {row["feature"] for row in full.selections if row["fold_share"] == 1}


def test_a_patients_rows_stay_together_and_do_not_narrow_the_interval():
    rows = simulated(3, 60, 20)
    copies = pl.concat(rows.with_columns(lesion=pl.lit(str(copy))) for copy in range(4)).sort("patient_id")
    once, repeated = (trained(one, selection="none")[0] for one in (rows, copies))
    assert repeated.predictions.n_unique(["patient_id", "fold"]) == 60
    widths = [metric(model)["ci_high"] - metric(model)["ci_low"] for model in (once, repeated)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_leave_one_out_is_not_biased_against_a_model_that_learns_little():
    [model] = trained(
        simulated(0, 40, 3), selection="none", parameters={"logistic": {"penalty": 1e4}},
        validation={"scheme": "leave_one_out", "bootstraps": 20},
    )  # fmt: skip
    # Plain leave-one-out gives 0 here: each event is predicted by a model with one event fewer.
    assert metric(model)["value"] > 0.25
    assert model.predictions["fold"].n_unique() == 40


def test_several_classes_get_a_probability_each():
    rows = simulated(0, 150, 20).with_columns(event=None)
    rows = rows.with_columns(
        pl.Series("class", np.array(["a", "b", "c"])[np.digitize(rows["wide.f0"], [-0.5, 0.5])])
    )
    [model] = trained(rows, learners="lightgbm", calibration="sigmoid")
    wide = model.predictions.pivot("class", index="patient_id", values="risk").sort("patient_id")
    expected = roc_auc_score(rows["class"], wide["a", "b", "c"].to_numpy(), multi_class="ovr")
    assert metric(model)["value"] == pytest.approx(expected)
    assert metric(model, "accuracy")["value"] > 0.85


@pytest.mark.parametrize(
    "tuning", ["grid", {"search": "random", "race": True, "folds": 4}, {"search": "bayesian", "trials": 8}]
)
def test_a_search_finds_that_an_interaction_needs_depth(tuning):
    rows = simulated(0, 200, 2).with_columns(event=pl.col("wide.f0") * pl.col("wide.f1") > 0)
    parameters = {
        "depth": [1, 4],
        "trees": {"low": 20, "high": 30},
        "feature_fraction": 1,
        "learning_rate": 0.3,
    }
    [model] = trained(
        rows, learners="lightgbm", selection="none", parameters={"lightgbm": parameters}, tuning=tuning,
        validation={"scheme": "holdout", "bootstraps": 20},
    )  # fmt: skip
    assert model.pipeline.parameters["depth"] == 4
    assert metric(model, estimate="holdout")["value"] > 0.9


def test_candidates_share_their_selection(monkeypatch):
    calls, select = [], fold.select
    monkeypatch.setattr(
        fold, "select", lambda chain, *rest: calls.append(chain[0].method) or select(chain, *rest)
    )
    trained(
        with_clinical(simulated(0, 60, 20)), features=["clinical", "wide"], learners=["logistic", "svm"], tuning="grid",
        representations={"both": ["clinical", "wide"], "imaging": "wide.*"},
    )  # fmt: skip
    assert calls.count("lasso") == (5 + 1) * (3 + 1)


def test_a_selection_that_keeps_nothing_falls_back():
    [model] = trained(simulated(0, 60, 30), selection={"method": "univariable", "p_below": 1e-9})
    assert model.pipeline.design.is_fallback
    assert len(model.pipeline.design.terms) == 3


def test_selections_and_attributions_point_to_the_planted_features():
    [model] = trained(simulated(0, 200, 100, effect=1.0, is_timed=True))
    planted = {"wide.f0", "wide.f1", "wide.f2"}
    assert {
        row["feature"] for row in sorted(model.attributions, key=lambda row: -row["importance"])[:3]
    } == planted
    assert all(
        row["fold_share"] == 1 and row["is_in_model"] and row["coefficient"] > 0.5
        for row in model.selections
        if row["feature"] in planted
    )


class Interrupted(Inline):
    def __init__(self, after=None):
        self.after, self.fitted = after, 0

    def map(self, function, items, label):
        for index, item in enumerate(items):
            if self.fitted == self.after:
                raise KeyboardInterrupt
            self.fitted += label == "Fitting folds"
            yield attempt(function, index, item)


def test_results_are_the_same_after_an_interruption_and_on_several_workers(tmp_path):
    def result(executor, checkpoint=None):
        [model] = trained(simulated(0, 60, 40, effect=0.5), executor, checkpoint)
        return model.metrics, model.predictions.rows(), model.pipeline.model_dump_json()

    checkpoint, resumed, workers = {}, Interrupted(), LocalExecutor(2, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        result(Interrupted(after=4), checkpoint)
    try:
        assert result(resumed, checkpoint) == result(Inline()) == result(workers)
    finally:
        workers.close()
    assert resumed.fitted == 2


def test_combat_removes_a_site_effect_and_refuses_a_new_site_unless_told():
    rows = simulated(0, 180, 30, effect=1.0).with_columns(cohort_site=(pl.int_range(180) % 3).cast(pl.String))
    shifted = rows.with_columns(pl.col("^wide.*$") + 4 * pl.col("cohort_site").cast(pl.Float64) ** 2)
    clean, spoilt, mended = (
        metric(trained(one, selection={"method": "univariable", "p_below": 0.01}, **more)[0])["value"]
        for one, more in [(rows, {}), (shifted, {}), (shifted, {"combat": "site"})]
    )
    assert spoilt < clean - 0.1
    assert mended == pytest.approx(clean, abs=0.03)
    with pytest.raises(HccdataError, match=r'ComBat has not seen "0".*adapt: true'):
        trained(shifted.with_columns(image_scanner="cohort_site"), combat="scanner", validation="by_site")
    with pytest.raises(ValueError, match="adapt: true"):
        trained(shifted, combat="site", validation="by_site")
    by_site = {"scheme": "by_site", "bootstraps": 20}
    [adapted] = trained(shifted, combat={"by": "site", "adapt": True}, validation=by_site)
    [unshifted] = trained(rows, validation=by_site)
    assert adapted.predictions.join(rows, "patient_id").n_unique(["fold", "cohort_site"]) == 3
    assert metric(adapted)["value"] == pytest.approx(metric(unshifted)["value"], abs=0.02)


@pytest.mark.parametrize(
    ("is_timed", "settings", "message"),
    [
        (False, {"horizons": "1 year"}, "key horizons: it does not apply"),
        (True, {"horizons": "20 years"}, "key horizons: no patient was followed for 20 years"),
        (True, {"evaluate_at": "20 years"}, "key evaluate_at: no patient was followed"),
        (False, {"learners": "cox"}, '"cox" needs a time'),
        (True, {"learners": "svm"}, "cannot model time to event"),
        (True, {"oversampling": "smote"}, "key oversampling: it does not apply"),
        (False, {"parameters": {"svm": {"cost": 1}}}, "not among the learners"),
        (
            False,
            {"parameters": {"logistic": {"penalt": 1}}},
            'parameters.logistic.penalt.*Did you mean "penalty"',
        ),
        (
            False,
            {"parameters": {"logistic": {"penalty": [1, -1]}}},
            "parameters.logistic.penalty.*greater than 0",
        ),
        (
            False,
            {"representations": {"shell": "wide.shell.*"}},
            r"representations.shell.*matches no column.*wide\.\*",
        ),
        (False, {"validation": "by_site"}, "two or more sites"),
        (False, {"validation": "by_date"}, "index_date"),
        (False, {"combat": "scanner"}, "do not differ by scanner"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(is_timed, settings, message):
    with pytest.raises(DefinitionError, match=message):
        trained(simulated(0, 40, 4, is_timed=is_timed), **settings)
