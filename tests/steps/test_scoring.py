import csv

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from hccdata.errors import DefinitionError, HccdataError
from hccdata.features.radiomics.extractor import Radiomics
from tests.steps.hospitals import STUDY, add_hospital, change, edit, run, score
from tests.support import FIRST_ORDER

IN_SAMPLE = "select count_if(was_trained_on), count(*) from predictions where cohort = ? and not out_of_fold"


@pytest.fixture
def table(project):
    project.write("studies/s.yaml", STUDY)
    add_hospital(project, "other", 30, seed=1)
    return add_hospital(project)


def test_score_shows_drift_range_and_reasons(project, table):
    run(project)
    add_hospital(project, "other", 30, seed=1, older=25)
    shown = project.cli("score", "s", "other")
    assert shown.status == 0, shown.err
    assert project.rows("select feature from drift where has_drifted") == [("age",)]
    oldest = project.one("select max(age) from clinical where cohort = 'main'")
    assert project.rows(
        "select patient_id from out_of_range where feature = 'age' order by 1"
    ) == project.rows("select patient_id from clinical where cohort = 'other' and age > ? order by 1", oldest)
    [(feature, value)] = project.rows(
        "select feature, contribution from contributions where patient_id = 'OTHER-000' and rank = 1"
    )
    [line] = (line for line in shown.out.splitlines() if line.startswith("OTHER-000"))
    assert f"{feature} = " in line
    assert f"({value:+.2g})" in line
    assert "1 has drifted" in shown.out
    folder = project.root / "reports/s/other"
    with (folder / "tables/drift.csv").open(encoding="utf-8-sig") as file:
        assert [row["Feature"] for row in csv.DictReader(file) if row["Drifted"] == "yes"] == ["age"]
    assert f"{feature} ({value:+.2g})" in (folder / "tables/contributions.csv").read_text()
    assert "OTHER-" not in (folder / "index.html").read_text()


@pytest.mark.parametrize(("horizon", "link"), [("", np.array), ("horizons: 2 years", logit)])
def test_contributions_add_up_to_the_score(project, table, horizon, link):
    project.write("studies/s.yaml", STUDY.replace(", texture", "") + horizon)
    change(project.root / "other.csv", Marker=pl.when(pl.int_range(30) > 3).then("Marker"))
    run(project)
    risks = score(project, "other")
    sums = project.sql("select sum(contribution) from contributions group by patient_id order by patient_id")
    assert np.ptp(link(risks) - sums.to_series().to_numpy()) < 1e-9 < np.ptp(risks)
    assert project.one("select count(distinct feature) from contributions") == 5


def test_each_class_has_its_own_contributions(project, table):
    project.write("studies/s.yaml", STUDY.replace("recurrence", "grade"))
    run(project)
    score(project, "other")
    slopes = dict(
        project.rows(
            "select class, regr_slope(contribution, number) from contributions where feature = 'marker' group by 1"
        )
    )
    assert slopes["low"] < 0 < slopes["high"]


def test_a_model_keeps_its_preparation_when_the_files_change(project, table):
    project.write("studies/s.yaml", STUDY + "cutoffs: {marker: 2}")
    first = run(project)
    expected = score(project, "other")
    project.write(
        "studies/s.yaml", STUDY + "cutoffs: {marker: 5}\nclip_percent: 20\ninclude: {old: age > 50}"
    )
    change(table, Age=pl.col("Age") + 5)
    assert run(project) != first
    edit(project.root / "cohorts/other.yaml", "age: Age", "age: Age, again: Age")
    assert score(project, "other", first) == expected != score(project, "other")


def test_a_variable_that_the_model_does_not_read_may_go(project, table):
    project.write("studies/s.yaml", STUDY + "representations: {few: [marker, texture]}")
    run(project)
    expected = score(project, "other")
    edit(project.root / "cohorts/other.yaml", "sex: Sex, ", "")
    assert score(project, "other") == expected


def test_a_variable_that_is_now_computed_otherwise_is_refused(project, table):
    run(project)
    edit(project.root / "cohorts/other.yaml", "marker >= 3", "MARKER>=3")
    expected = score(project, "other")
    edit(project.root / "cohorts/other.yaml", "MARKER>=3", "marker >= 2")
    with pytest.raises(DefinitionError, match='learnt "is_raised" as `marker >= 3`'):
        score(project, "other")
    project.write("studies/s.yaml", STUDY + "acknowledge: is_raised")
    assert score(project, "other") != expected


def test_an_algorithm_that_is_gone_is_refused(project, monkeypatch):
    project.add_cohort(patients=14)
    project.write("features/texture.yaml", FIRST_ORDER)
    project.write("studies/s.yaml", STUDY)
    # Any numbers will do, and these need no compiling.
    monkeypatch.setattr(Radiomics, "prepare", lambda _: None)
    monkeypatch.setattr(
        Radiomics, "extract", lambda _, scan, mask: {"original_firstorder_Mean": scan.array.mean()}
    )
    run(project)
    monkeypatch.setattr(Radiomics, "algorithm_version", Radiomics.algorithm_version + 1)
    with pytest.raises(HccdataError, match="no longer installed"):
        score(project, "main")


def test_new_patients_of_the_training_cohort_alone_are_out_of_sample(project, table):
    run(project)
    rows = pl.read_csv(table)
    textures = pl.read_csv(project.root / "main_texture.csv")
    for path, old, new in (
        (table, rows, "other.csv"),
        (project.root / "main_texture.csv", textures, "other_texture.csv"),
    ):
        pl.concat([old, pl.read_csv(project.root / new)]).write_csv(path)
    score(project, "main")
    assert project.rows(IN_SAMPLE, "main") == [(60, 90)]
    assert project.rows("select distinct n from drift") == [(30,)]


def test_training_patients_are_known_after_their_cohort_is_renamed_and_edited(project, table):
    project.write("studies/s.yaml", STUDY.replace(", texture", ""))
    first = run(project)
    (project.root / "cohorts/main.yaml").rename(project.root / "cohorts/renamed.yaml")
    edit(project.root / "studies/s.yaml", "main", "renamed")
    change(table, RFS=pl.col("RFS") + 1)
    run(project, "renamed")
    score(project, "renamed", first)
    assert project.rows(IN_SAMPLE, "renamed") == [(60, 60)]
    assert project.one("select count(*) from metrics where estimate = 'external'") == 0
