import csv
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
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
