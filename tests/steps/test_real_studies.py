"""Runs the files that docs/real-studies.md shows."""

import re

import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import hccdata
from hccdata.errors import HccdataError
from tests.support import DATA, REPOSITORY, needs_data

pytestmark = needs_data

PAGE = (REPOSITORY / "docs/real-studies.md").read_text("utf-8")
FIGURES = (
    "select value, ci_low, ci_high, n, events from metrics join models using (model_id) where models.study = ? "
    "and representation = ? and estimate = ? and metric in ('auc', 'c_index') and subgroup is null"
)


@pytest.fixture
def documented(project):
    (project.root / "data").symlink_to(DATA / "tables")
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        project.write(name, text)
    return project


def test_the_page_shows_what_the_studies_give(documented):
    for cohort in ("tcga", "tcga_grouped", "tace", "worc"):
        documented.run(cohort)
    shown = re.findall(r"^\| `(\w+)` \| (.+?) \| `(\w+)` \|(.*)", PAGE, re.MULTILINE)
    assert len(shown) == 8
    for *keys, figures in shown:
        [measured] = documented.rows(FIGURES, *keys)
        assert measured == pytest.approx([float(one) for one in re.findall(r"[\d.]+", figures)], abs=0.01)


def test_cox_on_tcga_is_as_good_as_scikit_survivals_on_the_same_folds(documented):
    documented.run("tcga_grouped")
    folds = documented.sql("select patient_id, fold, risk from predictions where repeat = 0")
    rows = (
        hccdata.open(documented.root).training_set("tcga_grouped", "tcga_grouped").join(folds, "patient_id")
    )
    matrix = rows.select("age", "advanced", "invasion", pl.col("sex") == "Male").cast(pl.Float64).to_numpy()
    outcome = Surv.from_arrays(rows["event"], rows["time_days"])
    peer = make_pipeline(
        SimpleImputer(strategy="mean"), StandardScaler(), CoxPHSurvivalAnalysis(ties="efron")
    )
    theirs = cross_val_predict(peer, matrix, outcome, cv=PredefinedSplit(rows["fold"]))
    ours, expected = (
        concordance_index_censored(outcome["event"], outcome["time"], one)[0]
        for one in (rows["risk"], theirs)
    )
    assert ours == pytest.approx(expected, abs=0.01)


def test_bclc_is_caught_leaking_microvascular_invasion(documented):
    with pytest.raises(HccdataError) as raised:
        documented.run("clca")
    assert str(raised.value) in " ".join(PAGE.split())
    assert str(raised.value).startswith('"bclc" gives away "mvi"')
