"""`hccdata ui` with its real daemon, left to itself."""

import shutil

import polars as pl
from dagster import DagsterInstance, RunsFilter

from hccdata.steps.holdout import is_held_out
from tests.assets.test_ui import eventually, ui
from tests.support import FIRST_ORDER, needs_services

pytestmark = needs_services
PATIENTS = 40
STUDY = """
train_on: main
outcome: recurrence
features: [basic]
validation: {repeats: 1, folds: 2, bootstraps: 20}
retraining: SCHEDULE
"""


def test_a_new_patient_brings_features_a_model_and_a_decision_and_nothing_else(project):
    data = project.add_cohort(patients=PATIENTS + 1)
    project.add_cohort("other", patients=2, seed=1)
    project.write("hccdata.yaml", "watch: true\nquiet_seconds: 6\nworkers: 1")
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", STUDY.replace("SCHEDULE", "manual"))
    ids = pl.read_csv(data / "images.csv")["patient_id"]
    newcomer = ids.filter(~is_held_out(ids, False, 0.2))[-1]
    arriving = shutil.copytree(data, project.root.parent / "arriving")
    for table, key in (("images.csv", "patient_id"), ("clinical.csv", "ID")):
        pl.read_csv(data / table).filter(pl.col(key) != newcomer).write_csv(data / table)
    for file in data.glob(f"{newcomer}*"):
        file.unlink()
    for cohort in ("main", "other"):
        assert project.cli("run", cohort).status == 0
    before = project.sql("from snapshots")["snapshot_id"].to_list()

    with ui(project), DagsterInstance.from_config(str(project.root / "dagster_home")) as instance:

        def by_sensor():
            runs = instance.get_runs(RunsFilter(tags={"dagster/sensor_name": "new_files"}), ascending=True)
            return [run.tags["dagster/partition"] for run in runs if run.is_success]

        def skips():
            states = (one for one in instance.all_instigator_state() if one.name == "retrain_rfs_schedule")
            ticks = (
                tick
                for one in states
                for tick in instance.get_ticks(one.instigator_origin_id, one.selector_id)
            )
            return [tick.skip_reason for tick in ticks if "unchanged" in (tick.skip_reason or "")]

        eventually(lambda: len(by_sensor()) == 2)
        assert project.one("select count(*) from snapshots") == len(before)
        for file in [*arriving.glob(f"{newcomer}*"), *arriving.glob("*.csv")]:
            shutil.copy(file, data)
        eventually(lambda: len(by_sensor()) == 3)
        assert project.one("select count(*) from features.basic where patient_id = ?", newcomer) == 1
        assert project.one("select count(*) from decisions") == 1

        # The schedule is written while the daemon runs.
        project.write("studies/rfs.yaml", STUDY.replace("SCHEDULE", "'* * * * *'"))
        eventually(lambda: project.one("select count(*) from decisions") == 2)
        eventually(skips)
        assert by_sensor()[2:] == ["main"]
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS"] * 6

    made = (
        "select cohort, stage, name, computed, reused from snapshots where not list_contains(?, snapshot_id)"
    )
    counts = {(cohort, stage, name): rest for cohort, stage, name, *rest in project.rows(made, before)}
    assert {cohort for cohort, *_ in counts} == {"main"}
    assert counts["main", "features", "basic"] == counts["main", "ingest", "images"] == [1, PATIENTS]
    assert project.one("select count(*) from snapshots where stage = 'models'") == 2
    [(model, verdict, previous)] = project.rows(
        "select model_id, verdict, previous_id from decisions limit 1"
    )
    assert (verdict, project.one("select model_id from models where is_current")) == ("waits", previous)
    assert (
        project.one("select count(*) from predictions where model_id = ? and patient_id = ?", model, newcomer)
        == 1
    )
