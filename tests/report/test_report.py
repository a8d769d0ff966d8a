import csv
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from hccdata.errors import HccdataError
from hccdata.report import patients as report_patients
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.store.tables.images import IMAGES
from tests.support import FIRST_ORDER

STUDY = "train_on: main\noutcome: recurrence\nfeatures: [clinical, basic]\nvalidation: {repeats: 2}\n"
HOSTILE = "=1+1<script>$x_{$ 肝"


@pytest.fixture
def data(project):
    project.write("features/basic.yaml", FIRST_ORDER)
    return project.add_cohort(patients=50)


def report(project, study, cohort="main"):
    project.write("studies/rfs.yaml", study)
    project.run(cohort)
    return project.root / "reports/rfs" / cohort


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def figures(folder):
    return {path.stem for path in (folder / "figures").glob("*.svg")}


def test_a_time_to_event_report_agrees_with_the_store(project, data):
    clinical = pl.read_csv(data / "clinical.csv")
    clinical.with_columns(Status=pl.when(pl.int_range(50) >= 4).then("Status")).write_csv(
        data / "clinical.csv"
    )
    folder = report(project, STUDY + "subgroups: [sex]\npaper_order: true")
    page = (folder / "index.html").read_text()
    assert {
        "flow",
        "roc",
        "calibration",
        "decision",
        "kaplan_meier",
        "waterfall",
        "attributions",
        "correlations",
        "subgroups",
    } < figures(folder)
    assert [row["Patients"] for row in table(folder, "flow")] == ["50", "4", "46"]
    assert "Left out (n = 4)" in table(folder, "included")[0]
    [male] = (row for row in table(folder, "baseline") if row["Variable"].lower().startswith("sex: m"))
    assert male["All (n = 46)"].startswith(f"{(clinical['Sex'][4:] == 'M').sum()} (")
    stored = dict(
        project.rows(
            "select estimate, value from metrics where is_current and metric = 'c_index' and subgroup is null"
        )
    )
    headline = table(folder, "metrics")[0]
    assert headline["Model"].startswith(f"{stored['cross_validation']:.3f}")
    assert headline["In the paper's order (optimistic)"].startswith(f"{stored['paper_order']:.3f}")
    for words in (
        "not a medical device",
        "clinical-only model has",
        "2 repeats of stratified 5-fold",
        "Events per variable",
        "TRIPOD+AI",
    ):
        assert words in page
    assert not re.search(r'(src|href)="(?!data:|#|tables/|figures/)', page)
    assert "P01" not in page


def test_horizons_candidates_and_an_external_cohort(project, data):
    project.add_cohort("other", patients=30, seed=1)
    study = STUDY + "external: other\nhorizons: [1 year, 3 years]\nlearners: [logistic, svm]"
    folder = report(project, study)
    assert {"roc_at_1_year", "decision_at_3_years"} < figures(folder)
    assert [row["Role"] for row in table(folder, "candidates")].count("chosen") == 2
    external = report(project, study, "other")
    assert "external validation" in (external / "index.html").read_text()
    assert (external / "index.html").read_text().count("The paired difference is") == 2
    assert "Clinical only" in table(external, "metrics_at_1_year")[0]
    assert project.cli("score", "rfs", "other").out.count("P029") == 2
    assert "Test (n = 30)" in table(external, "training_and_test")[0]

    assert "roc_at_1_year" not in figures(report(project, STUDY.replace("{repeats: 2}", "holdout")))
    (folder / "index.html").unlink()
    assert Report("rfs").run(project.context(), "main").computed == 0
    assert "hold-out" in (folder / "index.html").read_text()


def test_users_text_stays_text(project, data):
    clinical = pl.read_csv(data / "clinical.csv")
    clinical.with_columns(Sex=pl.Series(np.resize([HOSTILE, "other", "other"], 50))).write_csv(
        data / "clinical.csv"
    )
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("sex: Sex", "'=group': Sex"))
    folder = report(project, STUDY + "subgroups: ['=group']")
    assert "<script" not in (folder / "index.html").read_text()
    assert f"'=group: {HOSTILE}" in [row["Variable"] for row in table(folder, "baseline")]
    assert HOSTILE in "".join(ElementTree.parse(folder / "figures/subgroups.svg").getroot().itertext())


@pytest.mark.parametrize("patients", [1, 2, 4])
def test_a_handful_of_scored_patients_get_a_report(project, data, patients):
    report(project, STUDY)
    project.add_cohort("new", patients, seed=patients)
    project.run("new")
    Scoring("rfs", on_request=True).run(project.context(), "new")
    Report("rfs").run(project.context(), "new")
    assert table(project.root / "reports/rfs/new", "flow")[-1]["Patients"] == str(patients)


def test_the_flow_of_a_drawn_cohort_starts_with_its_rules(project, data):
    clinical = pl.read_csv(data / "clinical.csv")
    ages = pl.Series([None, 10, 11, *clinical["Age"][3:]])
    clinical.with_columns(Age=ages, Status=pl.when(pl.int_range(50) != 9).then("Status")).write_csv(
        data / "clinical.csv"
    )
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text() + "synthetic: true")
    project.write("cohorts/adults.yaml", "from: main\ninclude: {adult: age >= 18}")
    folder = report(project, STUDY.replace("main", "adults"), "adults")
    flow = [tuple(row.values()) for row in table(folder, "flow")]
    assert flow[:3] == [
        ("In the source cohorts", "50"),
        ('Left out: not "adult"', "2"),
        ('Left out: no data for "adult"', "1"),
    ]
    assert [count for _, count in flow[3:]] == ["1", "46"]
    assert "These patients are synthetic" in (folder / "index.html").read_text()
    assert 'left out: not "adult"' in project.cli("lineage", "rfs", "adults", "main/P001").err

    assert project.cli("score", "rfs", "main").status == 0
    source = project.root / "reports/rfs/main"
    assert "Training included 46 patients" in (source / "index.html").read_text()
    assert "Test (n = 3)" in table(source, "training_and_test")[0]


def test_the_methods_describe_the_model_whatever_the_scored_cohort_knows(project, data):
    project.add_cohort("new", 3, seed=1)
    cohort = project.root / "cohorts/new.yaml"
    cohort.write_text(re.sub(r" +outcomes:\n.*\n", "", cohort.read_text()))
    page = (report(project, STUDY + "external: new", "new") / "index.html").read_text()
    assert "time to recurrence" in page
    assert "median risk" in page
    assert "Hosmer-Lemeshow" not in page


def test_a_report_that_could_not_be_written_is_written_by_the_next_run(project, data):
    folder = report(project, STUDY)
    (folder / "figures").rename(folder / "moved")
    (folder / "figures").write_text("in the way")
    with pytest.raises(HccdataError, match="cannot be written"):
        report(project, STUDY + "seed: 7")
    assert project.one("select step from failures") == "reports/rfs"
    (folder / "figures").unlink()
    project.run()
    assert "seed 7" in (folder / "index.html").read_text()
    assert project.sql("from failures").is_empty()


def test_a_model_that_ranks_patients_backwards_is_not_said_to_be_near_chance(project, data):
    other = project.add_cohort("other", 30, seed=1) / "clinical.csv"
    pl.read_csv(other).with_columns(RFS=61 - pl.col("RFS"), Status=1).write_csv(other)
    page = (report(project, STUDY + "external: other", "other") / "index.html").read_text()
    assert "The 95% interval lies below chance." in page


def test_the_acquisition_table_of_dicom_scans_holds_no_bookkeeping():
    scan = {"patient_id": "a", "kvp": 120.0, "part": 1, "layout": '{"grid": {}}', "series_uid": "1.2"}
    results = SimpleNamespace(images=IMAGES.frame([scan]), rows=pl.DataFrame({"patient_id": ["a"]}))
    [found] = report_patients._acquisition(results)
    assert [row["Parameter"] for row in found.rows] == ["kvp"]
