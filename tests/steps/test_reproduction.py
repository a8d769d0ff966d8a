import polars as pl
import pytest

from hccdata.models.learners.survival import Cox
from hccdata.steps.reproduction import reproduced
from tests.steps.hospitals import STUDY, add_hospital, change, run

GROUPS = "groups: {late: {free_at: 2 years}, early: {event_by: 6 months}, between: {event_after: 6 months, event_by: 2 years}}"


@pytest.mark.parametrize(
    "more",
    [
        "horizons: [2 years, 1 year]\nlearners: [logistic, cox]\ncalibration: sigmoid\ntuning: {folds: 2}",
        "learners: rsf\nparameters: {rsf: {trees: 5}}\ntuning: {search: random, trials: 2, folds: 2}\nseed: 7",
        GROUPS,
    ],
    ids=["candidates", "forest", "groups"],
)
def test_a_model_is_reproduced_from_the_store_alone(project, more):
    project.write("studies/s.yaml", STUDY + more)
    table = add_hospital(project)
    first = run(project)
    change(table, Age=pl.col("Age") + pl.int_range(60) % 3)
    run(project)
    project.cli("gc", "--older-than", 0, "--yes")
    for file in (*project.root.glob("*.csv"), *project.root.glob("*/*.yaml")):
        file.unlink()
    snapshots = project.one("select count(*) from snapshots")
    found = reproduced(project.context(), first)
    assert found.is_same
    assert {result for _, result in found.findings} == {"identical"}
    assert project.one("select count(*) from snapshots") == snapshots


def test_the_second_reading_is_kept_and_forgotten_with_the_rest(project):
    project.write("studies/s.yaml", STUDY.replace("selection: none", "selection: {texture: icc}"))
    add_hospital(project)
    texture = project.root / "main_texture.csv"
    one = pl.read_csv(texture).with_columns(reader=pl.lit("A"))
    pl.concat([one, one.with_columns(reader=pl.lit("B"), t3=pl.col("t4"))]).write_csv(texture)
    first = run(project)
    assert project.one("select count(*) from selections where feature = 'texture.t3'") == 0
    pl.concat([one, one.with_columns(reader=pl.lit("B"))]).write_csv(texture)
    assert run(project) != first
    project.cli("tag", "kept")
    project.cli("gc", "--older-than", 0, "--yes")
    assert reproduced(project.context(), first).is_same

    second = project.one("select model_id from models where is_current")
    assert project.cli("forget", "main", "MAIN-003", "--yes").status == 0
    found = reproduced(project.context(), second)
    assert not found.is_same
    assert "forgotten" in found.verdict


def test_a_changed_learner_is_noticed(project, monkeypatch):
    project.write("studies/s.yaml", STUDY)
    project.write("hccdata.yaml", "workers: 1")
    add_hospital(project)
    model, fit = run(project), Cox.fit
    shown = project.cli("reproduce", model)
    assert (shown.status, "is reproduced" in shown.out) == (0, True)
    assert project.cli("reproduce", "abc").status == 2
    monkeypatch.setattr(Cox, "fit", lambda _, *given: fit(Cox(penalty=1.01), *given))
    assert not reproduced(project.context(), model).is_same
