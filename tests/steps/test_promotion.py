import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import hccdata
from hccdata.errors import HccdataError
from hccdata.steps.holdout import is_held_out
from hccdata.steps.scoring import Scoring
from hccdata.steps.status import statuses
from tests.steps.growing import (
    current,
    held_out,
    misled,
    overrule,
    patients,
    train,
    write_cohort,
    write_study,
)
from tests.support import FIRST_ORDER

GROUPS = (
    "{early: {event_by: 1 year}, late: {event_after: 1 year, event_by: 3 years}, none: {free_at: 4 years}}"
)


def verdicts(decisions):
    return [one["verdict"] for one in decisions]


def status_of(project, step, cohort="main"):
    return next(one for one in statuses(project.context()) if (one.cohort, one.step) == (cohort, step))


def score(project, cohort, model_id=None):
    Scoring("s", on_request=True, model_id=model_id).run(project.context(), cohort)


def trained_on(project, cohort="main"):
    return set(hccdata.open(project.root).training_set("s", cohort)["patient_id"])


def test_a_patients_side_never_changes():
    ids = pl.Series([f"{number:04}" for number in range(1, 5001)])
    held = is_held_out(ids, False, 0.2)
    assert held.mean() == pytest.approx(0.2, abs=0.015)
    assert ids.filter(held).head(4).to_list() == ["0016", "0027", "0030", "0032"]
    assert is_held_out("any-source/" + ids, True, 0.2).equals(held)
    assert is_held_out(ids.str.strip_chars_start("0"), False, 0.2).equals(held)
    assert is_held_out(ids, False, 0.3).filter(held).all()


def test_an_equal_model_is_promoted_on_figures_that_others_can_check(project):
    write_study(project)
    [first] = train(project, patients(300))
    rows = patients(400)
    [second] = train(project, rows)
    assert verdicts([first, second]) == ["promoted"] * 2
    assert current(project) == [second["model_id"]] != [second["previous_id"]] == [first["model_id"]]
    held = rows.filter(held_out(rows))
    assert trained_on(project) == set(rows["ID"]) - set(held["ID"])
    assert (
        project.one("select count(*) from exclusions where reason like '%hold-out'")
        == held.height
        == second["n"]
    )
    for model_id, value in (
        (second["model_id"], second["value"]),
        (first["model_id"], second["previous_value"]),
    ):
        score(project, "main", model_id)
        risks = project.sql(
            "select patient_id as ID, risk from predictions where model_id = ? and not out_of_fold", model_id
        )
        joined = held.join(risks, "ID")
        assert value == pytest.approx(roc_auc_score(joined["Invasion"], joined["risk"]))
    assert -0.05 < second["ci_low"] < second["difference"] < second["ci_high"]


def test_the_holdout_has_no_say_in_training(project):
    write_study(project)
    rows = patients(200)
    train(project, rows)
    changed = rows.with_columns(
        pl.when(held_out(rows)).then(1 - pl.col(name)).otherwise(name).alias(name)
        for name in ("Invasion", "Size")
    )
    assert train(project, changed) == []
    write_study(project, retraining="{schedule: weekly, margin: 0.1}")
    assert train(project) == []
    assert project.one("select count(*) from snapshots where stage = 'models'") == 1


def test_a_worse_model_is_rejected_and_everything_says_which_is_current(project):
    write_study(project, external="other")
    write_cohort(project, patients(60, seed=1), "other")
    [good] = train(project, patients(300))
    write_cohort(project, misled(patients(310)))
    finished = project.cli("run", "other")
    assert finished.status == 0, finished.err
    bad = project.sql("from decisions").row(0, named=True)
    assert (bad["verdict"], current(project)) == ("rejected", [good["model_id"]])
    said = f"Model {bad['model_id']} was rejected: "
    assert said in finished.out and said in project.cli("status").out
    assert project.rows("select distinct model_id from predictions where cohort = 'other'") == [
        (good["model_id"],)
    ]
    page = (project.root / "reports/s/other/index.html").read_text()
    assert good["model_id"] in page and bad["model_id"] not in page

    assert project.cli("run", "main").status == 0
    report = project.root / "reports/s/main/index.html"
    assert f"describes model {bad['model_id']}, the newest, which is not current" in report.read_text()
    refused = project.cli("promote", "s")
    assert (refused.status, f"--model {bad['model_id']}" in refused.err) == (1, True)
    promoted = project.cli("promote", "s", "--model", bad["model_id"])
    assert (promoted.status, current(project)) == (0, [bad["model_id"]])
    assert "hccdata score s other" in promoted.out and "not current" not in report.read_text()
    assert status_of(project, "predictions/s", "other").state == "stale"
    past = hccdata.open(project.root).sql("select verdict from decisions", as_of=bad["decided_at"])
    assert past["verdict"].to_list() == ["rejected", "promoted"]


def test_with_few_events_a_model_waits_and_gc_keeps_it(project):
    write_study(project)
    [first] = train(project, patients(50))
    [second] = train(project, patients(60))
    assert (second["verdict"], second["value"], current(project)) == ("waits", None, [first["model_id"]])
    assert second["events"] < 10 and status_of(project, "promotions/s").state == "waits"
    assert project.cli("gc", "--older-than", 0, "--yes").status == 0
    overrule(project, "promote")
    assert current(project) == [second["model_id"]] and status_of(project, "promotions/s").state == "current"
    score(project, "main")
    overrule(project, "roll_back")
    score(project, "main")


def test_a_model_stops_waiting_when_the_data_return(project):
    write_study(project)
    decisions = [one for count in (50, 60, 50) for one in train(project, patients(count))]
    assert verdicts(decisions) == ["promoted", "waits", "kept"]
    with pytest.raises(HccdataError, match="No model waits"):
        overrule(project, "promote")


@pytest.mark.parametrize("retraining", ["manual", None])
def test_a_pin_and_a_rollback_outlast_retraining(project, retraining):
    write_study(project, retraining=retraining)
    ids = [one["model_id"] for count in (300, 320, 340) for one in train(project, patients(count))]
    for expected in (ids[1], ids[0]):
        overrule(project, "roll_back")
        assert current(project) == [expected]
    with pytest.raises(HccdataError, match="no model that the current ones replaced"):
        overrule(project, "roll_back")
    # The same models are trained again, which is no reason to undo what a person decided.
    write_study(project, retraining=retraining, subgroups="site")
    assert train(project) == []

    overrule(project, "pin")
    [newer] = train(project, patients(360))
    assert (newer["verdict"], "pinned" in newer["reason"], current(project)) == ("waits", True, ids[:1])
    with pytest.raises(HccdataError, match="hccdata unpin s"):
        overrule(project, "promote")
    overrule(project, "unpin")
    overrule(project, "promote")
    assert current(project) == [newer["model_id"]]
    assert project.one("select count(*) from decisions where by_person") == 5


def test_patients_whom_the_current_model_learnt_from_do_not_count(project):
    write_study(project, retraining=None)
    rows = patients(300)
    train(project, rows)
    assert trained_on(project) == set(rows["ID"])
    write_study(project)
    [decision] = train(project)
    assert (decision["verdict"], decision["n"]) == ("waits", 0)
    assert f"{held_out(rows).sum()} more were trained on" in decision["reason"]
    [later] = train(project, patients(600))
    assert later["n"] == held_out(patients(600)[300:]).sum() and later["value"]


def test_a_study_that_moves_to_a_derived_cohort_keeps_its_holdout_and_its_model(project):
    write_study(project)
    rows = patients(60)
    [first] = train(project, rows)
    project.write("cohorts/drawn.yaml", "from: main")
    write_study(project, train_on="drawn")
    [moved] = train(project, cohort="drawn")
    assert trained_on(project, "drawn") == set("main/" + rows.filter(~held_out(rows))["ID"])
    assert (moved["verdict"], moved["n"], current(project)) == (
        "waits",
        held_out(rows).sum(),
        [first["model_id"]],
    )


def test_each_horizon_is_judged_alone_and_another_outcome_waits(project):
    write_study(project, outcome="recurrence", horizons="[1 year, 2 years]")
    assert verdicts(train(project, patients(400))) == ["promoted"] * 2
    write_study(project, outcome="recurrence", horizons="[2 years, 3 years]")
    found = {
        one["horizon_days"] / 365.25: (one["verdict"], one["metric"]) for one in train(project, patients(420))
    }
    assert found == {1: ("retired", None), 2: ("promoted", "auc"), 3: ("promoted", None)}
    before = current(project)
    write_study(project)
    [other] = train(project)
    assert (other["verdict"], "`outcome`" in other["reason"], current(project)) == ("waits", True, before)
    overrule(project, "promote")
    assert current(project) == [other["model_id"]]


@pytest.mark.parametrize(
    ("keys", "metric"),
    [
        ({"outcome": "recurrence", "learners": "cox"}, "c_index"),
        ({"outcome": "recurrence", "groups": GROUPS}, "auc"),
    ],
)
def test_time_to_event_and_classes_are_compared_too(project, keys, metric):
    write_study(project, **keys)
    train(project, patients(400))
    [decision] = train(project, patients(420))
    assert (decision["verdict"], decision["metric"]) == ("promoted", metric) and decision["value"] > 0.65


def test_a_current_model_that_cannot_score_is_not_replaced_unchecked(project):
    write_study(project)
    train(project, patients(300))
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("marker: Marker, ", ""))
    [decision] = train(project)
    assert decision["verdict"] == "waits" and "needs marker" in decision["reason"]


@pytest.mark.parametrize(
    ("count", "spoil", "verdict"), [(60, lambda rows: rows, "promoted"), (300, misled, "waits")]
)
def test_a_model_that_learnt_from_a_forgotten_patient_goes_unless_the_next_is_worse(
    project, count, spoil, verdict
):
    write_study(project)
    [first] = train(project, patients(count))
    assert project.cli("forget", "main", min(trained_on(project))).status == 0
    [decision] = train(project, spoil(patients(count)))
    assert decision["verdict"] == verdict and "forgotten" in decision["reason"]
    if verdict == "promoted":
        with pytest.raises(HccdataError, match="forgotten"):
            overrule(project, "roll_back", first["model_id"])


def test_scores_by_an_earlier_model_are_current_until_something_changes(project):
    write_study(project, retraining=None)
    old, _ = (one["model_id"] for count in (50, 60) for one in train(project, patients(count)))
    score(project, "main", old)
    found = status_of(project, "predictions/s")
    assert found.state == "current" and old in found.detail
    train(project, patients(70))
    assert status_of(project, "predictions/s").state == "stale"


def test_the_current_model_is_scored_with_its_own_feature_version(project):
    project.add_cohort(patients=90)
    project.write("features/basic.yaml", FIRST_ORDER)
    rule = "{holdout: 0.5, fewest_events: 5}"
    write_study(
        project, outcome="recurrence", horizons="2 years", features="basic", unit="lesion", retraining=rule
    )
    [first] = train(project)
    project.write(
        "features/basic.yaml", "extractor: radiomics\nparams: {featureClass: {firstorder: [Range]}}"
    )
    [second] = train(project)
    assert second["previous_value"] > 0.8 > second["value"] and current(project) == [first["model_id"]]
    assert "original_firstorder_Mean" not in project.sql("from features.basic").columns
