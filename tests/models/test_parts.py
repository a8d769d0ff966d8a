import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVC

from hccdata.errors import DefinitionError, HccdataError
from hccdata.models.part_tables import weight_rows
from hccdata.models.parts import parts_of
from hccdata.models.pooled import PooledPipeline, by_vote
from hccdata.models.scoring import score
from tests.models.tissue import WITHOUT_RBF, joined, metric, preset, simulated, trained

RULE, TUMOR, OTHER, NUCLEI = "A to G", "tumor ROIs", "non-tumor ROIs", "tumor nuclei"
ONE_PART = {
    "parts": WITHOUT_RBF | {OTHER: False, NUCLEI: False},
    "decisions": {RULE: False},
    "final_representation": TUMOR,
}
NO_GROUPS = {"groups": {"I": False, "II": False, "III": False}}


@pytest.fixture(scope="module")
def planted():
    outcomes, sets = simulated(0, effect=3)
    return outcomes, sets, trained(outcomes, sets, preset())


def calls(model):
    return dict(model.predictions.filter("is_high_risk")["patient_id", "class"].rows())


def test_a_planted_signal_is_found_by_every_model(planted):
    *_, models = planted
    assert [name for name, one in models.items() if one.is_chosen] == [RULE]
    for name in (RULE, TUMOR, OTHER, f"{TUMOR} (RBF)"):
        assert min(metric(models[name], "accuracy", one) for one in ("holdout", "inner_check")) > 0.85
    assert metric(models[NUCLEI], "part_accuracy") > 0.9
    weights = pl.DataFrame(weight_rows(models[TUMOR].pipeline)).sort("weight").group_by("class").last()
    assert dict(weights["class", "feature"].rows()) == {
        name: f"nuclei_roi.f{number}" for number, name in enumerate(("I", "II", "III"))
    }
    kinds = [models[name].pipeline.leading.predictor.scorers[0].kind for name in (TUMOR, f"{TUMOR} (RBF)")]
    assert kinds == ["linear", "radial_kernel"]


def test_the_tables_agree_with_each_other(planted):
    outcomes, sets, models = planted
    truth = joined(outcomes, sets, preset())[0].rows.select("patient_id", truth="class")
    votes = models[TUMOR].part_votes.join(truth, "patient_id").filter(pl.col("class") == pl.col("truth"))
    assert metric(models[TUMOR], "part_accuracy") == pytest.approx(votes["votes"].sum() / (4 * votes.height))
    for model in models.values():
        by_patient = model.predictions.sort("risk").group_by("patient_id")
        assert by_patient.agg(pl.col("risk").sum())["risk"].to_numpy() == pytest.approx(1)
        assert dict(by_patient.agg(pl.col("class").last()).rows()) == calls(model)
    # The nuclei of group II teach nothing, but are called like any others.
    nuclei = models[NUCLEI].part_votes
    assert set(nuclei["class"]) == {"I", "III"}
    assert set(nuclei["patient_id"]) == set(calls(models[RULE]))


def test_a_stored_model_scores_as_it_was_validated(planted):
    outcomes, sets, models = planted
    found, parts = joined(outcomes, sets, preset(), needs_outcome=False)
    pipeline = PooledPipeline.model_validate_json(models[RULE].pipeline.model_dump_json())
    unseen = np.zeros(found.rows.height, bool)
    scored = score(found.rows, parts, pipeline, preset(), None, pipeline.classes, unseen, {}).predictions
    both = models[RULE].predictions.join(scored, ["patient_id", "class"])
    assert both.height == 3 * 34
    assert both["risk"].to_numpy() == pytest.approx(both["risk_right"].to_numpy())


def test_held_out_patients_change_nothing_in_the_stored_model(planted):
    outcomes, sets, models = planted
    is_tested = pl.col("patient_id").is_in(list(calls(models[RULE])))
    spoilt = {
        name: rows.with_columns(pl.when(is_tested).then(pl.col("f0") * -9).otherwise("f0").alias("f0"))
        for name, rows in sets.items()
    }
    again = trained(outcomes, spoilt, preset(parts=WITHOUT_RBF))[RULE]
    assert again.pipeline.model_dump_json() == models[RULE].pipeline.model_dump_json()


def test_a_patients_stain_earns_nothing_where_a_split_by_roi_would_reward_it():
    measured = []
    for seed in range(6):
        outcomes, sets = simulated(seed, 45, stain=3, rois=8, width=80)
        model = trained(outcomes, sets, preset(**ONE_PART))[TUMOR]
        rois = sets["nuclei_roi"].filter(tissue="tumor").join(outcomes, "patient_id")
        by_roi = cross_val_score(
            SVC(kernel="linear"),
            rois.select(r"^f\d+$").to_numpy(),
            rois["time_days"].to_numpy(),
            cv=KFold(3, shuffle=True, random_state=0),
        )
        ours = [metric(model, "part_accuracy", one) for one in ("holdout", "inner_check")]
        measured.append([by_roi.mean(), *ours, metric(model, "brier")])
    by_roi, held_out, inner, brier = np.mean(measured, axis=0)
    assert by_roi > 0.9
    assert [held_out, inner] == pytest.approx([1 / 3, 1 / 3], abs=0.1)
    # Knowing nothing scores 1/3. Sure and wrong, as after calibration on the same patients, scores 2/3.
    assert brier < 0.42


def test_shuffled_labels_stay_at_chance():
    measured = []
    for seed in range(5):
        outcomes, sets = simulated(seed, 45, effect=3)
        shuffled = outcomes.with_columns(pl.col("patient_id").shuffle(seed))
        model = trained(shuffled, sets, preset(parts=WITHOUT_RBF))[RULE]
        measured.append([metric(model, "accuracy"), metric(model, "auc")])
    assert np.mean(measured, axis=0) == pytest.approx([1 / 3, 0.5], abs=0.1)


def test_a_tie_goes_to_the_higher_probability_and_then_to_the_first():
    votes = np.array([[2, 2, 0], [2, 2, 0], [1, 3, 0], [0, np.nan, 0]])
    risks = np.array([[0.3, 0.4, 0.3], [0.3, 0.3, 0.4], [0.6, 0.3, 0.1], [0.2, np.nan, 0.8]])
    assert by_vote(votes, risks).tolist() == [1, 0, 1, 2]


def test_patients_who_lack_slides_nuclei_or_a_tissue():
    outcomes, sets = simulated(0, effect=3)
    patient, is_tumor = pl.col("patient_id"), pl.col("tissue") == "tumor"
    lacking = (patient == "P000") | ((patient == "P001") & is_tumor) | ((patient >= "P040") & ~is_tumor)
    sets = {
        "nuclei_roi": sets["nuclei_roi"].remove(lacking),
        "nuclei": sets["nuclei"].remove(lacking | (patient == "P002")),
    }
    study = preset(parts=WITHOUT_RBF)
    assert joined(outcomes, sets, study)[0].exclusions["patient_id", "reason"].rows() == [
        ("P000", 'no "nuclei_roi" features; no "nuclei" features'),
        ("P001", "no tumor ROIs; no tumor nuclei"),
        ("P002", 'no "nuclei" features'),
    ]
    rule = trained(outcomes, sets, study)[RULE]
    assert rule.part_votes.filter(part=OTHER)["patient_id"].max() < "P040" < max(calls(rule))
    assert metric(rule, "accuracy") > 0.85


@pytest.mark.parametrize("having", [0, 3])
def test_a_tissue_that_hardly_anybody_has_has_no_say(having):
    outcomes, sets = simulated(0, effect=3)
    sets["nuclei_roi"] = sets["nuclei_roi"].remove(
        pl.col("patient_id") >= f"P{having:03}", tissue="non_tumor"
    )
    models = trained(outcomes, sets, preset(parts=WITHOUT_RBF))
    assert (OTHER in models) == bool(having)
    assert set(models[RULE].part_votes["part"]) == {TUMOR, NUCLEI}
    assert metric(models[RULE], "accuracy") > 0.85


def test_a_group_that_is_too_small():
    outcomes, sets = simulated(0, 30, effect=3)
    outcomes = outcomes.remove(pl.col("patient_id") > "P008", time_days=200)
    with pytest.raises(HccdataError, match=r'3 of class "I" .* too few for holdout'):
        trained(outcomes, sets, preset())
    rule = trained(outcomes, sets, preset(acknowledge="few_events", parts=WITHOUT_RBF))[RULE]
    assert {row["estimate"] for row in rule.metrics} == {"holdout"}


@pytest.mark.parametrize(
    ("settings", "headline"),
    [
        ({"validation": {"scheme": "by_site", "bootstraps": 20}, "paper_order": True}, "auc"),
        ({"validation": {"scheme": "leave_one_out", "bootstraps": 20}, "learners": "logistic"}, "auc"),
        (NO_GROUPS | {"horizons": "1 year", "combat": "site", "selection": {"*": "lasso"}}, "auc"),
        (
            {"groups": {"II": {"event_by": False, "event_after": False, "free_at": "1 year"}, "III": False}},
            "auc",
        ),
        (NO_GROUPS | {"learners": "cox"}, "c_index"),
    ],
)
def test_parts_suit_any_outcome_learner_and_validation(settings, headline):
    [model] = trained(
        *simulated(0, 48 if "combat" in settings else 24, effect=3), preset(**ONE_PART | settings)
    ).values()
    assert metric(model, headline, model.plan.estimate) > 0.85


def test_models_of_parts_and_of_patients_can_compete():
    study = preset(
        parts=WITHOUT_RBF,
        final_representation=None,
        representations={"means": "nuclei_roi.tumor.*"},
        validation={"scheme": "k_fold", "folds": 2, "repeats": 1, "bootstraps": 20},
    )
    [winner] = [one for one in trained(*simulated(0, 30, effect=2), study).values() if one.is_chosen]
    assert metric(winner, "auc", "cross_validation") > 0.8


def test_rois_are_summed_up_and_nuclei_taken_evenly():
    outcomes, sets = simulated(0, 6, nuclei=50)
    sets["nuclei_roi"] = sets["nuclei_roi"].with_columns(e=pl.concat_arr("f0", "f1"))
    study = preset(parts_per_patient=20)
    found, parts = joined(outcomes, sets, study)
    own = sets["nuclei"].filter(patient_id="P004", tissue="non_tumor")
    assert found.rows["nuclei.non_tumor.f3"][4] == pytest.approx(own["f3"].to_numpy().mean(), abs=1e-6)
    assert found.rows["nuclei_roi.tumor.e_1"].equals(found.rows["nuclei_roi.tumor.f1"])
    assert parts["nuclei"].group_by("patient_id", "roi").len()["len"].to_list() == [5] * 24
    matrix = parts_of(found.rows, parts, study)[OTHER].matrices[4]
    assert (
        matrix[:, 3].tolist()
        == sets["nuclei_roi"].filter(patient_id="P004", tissue="non_tumor")["f3"].to_list()
    )


def test_times_become_groups_and_the_rest_are_counted():
    outcomes, sets = simulated(0, 9)
    outcomes = outcomes.with_columns(
        time_days=pl.Series([0.0, 365.25, 366, 730.5, 731, 1461, 1461, 1462, 1460]),
        event=pl.Series([1, 1, 1, 1, 1, 1, 0, 1, 0]) == 1,
    )
    found, _ = joined(outcomes, sets, preset())
    assert found.rows["class"].to_list() == ["I", "I", "II", "II", "III", "III"]
    assert found.exclusions["patient_id", "reason"].rows() == [
        ("P004", "no group (event at another time)"),
        ("P005", "no group (event at another time)"),
        ("P008", "no group (censored)"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": {"II": {"event_after": "6 months"}}}, '"I" and "II" overlap'),
        ({"groups": {"III": {"event_by": "5 years"}}}, "either free_at, or event_by"),
        ({"features": ["nuclei_roi"]}, '"nuclei", which is not in features'),
        ({"parts": {OTHER: False}}, "a decision reads"),
        ({"parts": {NUCLEI: {"classes": ["I", "IV"]}}}, 'no patient is of class "IV"'),
        ({"learners": "logistic"}, r"parts: \{tumor ROIs \(RBF\): false\}"),
        ({"parts": {TUMOR: {"parameters": {"svm": {"kernal": "rbf"}}}}}, 'Did you mean "kernel"'),
        ({"decisions": {RULE: {"sql": "if(H > 1, 'I', 'II')"}}}, '"h" is not among the values'),
        ({"decisions": {RULE: {"sql": "case when G > 50 then 'I' end"}}}, "gives null for some patients"),
    ],
)
def test_a_study_that_cannot_work_is_refused(settings, message):
    with pytest.raises((DefinitionError, HccdataError), match=message):
        trained(*simulated(0, 24, effect=3), preset(**settings))
