import csv
import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score
from sksurv.compare import compare_survival
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from hccdata.errors import DefinitionError, HccdataError
from hccdata.workspace.folder import WorkspaceFolder
from tests.support import DATA, Project, needs_data

PRESET = "preset: mri-cnn\ntrain_on: main\n"
REDUCED = (
    "parameters: {xgboost: {trees: 20}}\ntuning: {trials: 2, folds: 2}\n"
    "validation: {scheme: k_fold, folds: 3, repeats: 1, bootstraps: 20}\n"
)
COHORT = """
clinical:
  - file: clinical.csv
    patient_id: id
    variables: {age: age, treatment: treatment}
    outcomes:
      recurrence: {time: years, unit: years, event: event}
feature_tables:
  scans: {file: scans.csv, patient_id: id}
"""
TCGA = f"""
clinical:
  - file: {DATA}/tables/tcga-lihc-cbioportal/data_clinical_patient.txt
    patient_id: PATIENT_ID
    variables: {{age: AGE, sex: SEX, afp: AFP_AT_PROCUREMENT, child_pugh_class: CHILD_PUGH_CLASSIFICATION}}
    outcomes:
      recurrence: {{time: DFS_MONTHS, unit: months, event: DFS_STATUS,
                   event_values: ["1:Recurred/Progressed"], no_event_values: ["0:DiseaseFree"]}}
"""


def with_cohort(project):
    """The scans and a transplant both predict recurrence, and nobody is followed for nine years."""
    random, ids = np.random.default_rng(0), [f"P{number}" for number in range(120)]
    scans, treatment = random.standard_normal((120, 8)), random.choice(["transplant", "resection"], 120)
    recurs = random.exponential(2 * np.exp(2 * (treatment == "transplant") - 1.5 * scans[:, 0]))
    follow_up = random.uniform(1, 8, 120)
    clinical = {"id": ids, "age": random.integers(40, 80, 120), "treatment": treatment}
    outcome = {"years": np.minimum(recurs, follow_up), "event": (recurs < follow_up).astype(int)}
    pl.DataFrame(clinical | outcome).write_csv(project.root / "clinical.csv")
    pl.DataFrame(scans).with_columns(id=pl.Series(ids)).write_csv(project.root / "scans.csv")
    project.write("cohorts/main.yaml", COHORT)
    return project


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = with_cohort(Project(tmp_path_factory.mktemp("mri")))
    settings = "features: [clinical, scans]\nhorizons: [2 years, 4 years, 9 years]\n"
    project.write("studies/mri.yaml", PRESET + REDUCED + settings)
    project.run()
    return project


def table(project, name):
    with (project.root / f"reports/mri/main/tables/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def predicted(project, representation, years=4):
    """With the paper's label, which is null for a patient whom it drops."""
    return project.sql(
        "select *, case when event and time_days <= horizon_days then true when event or time_days >= horizon_days "
        "then false end as label from predictions join models using (model_id) join outcomes using (patient_id) "
        "join clinical using (patient_id) where representation = ? and horizon_days = ? order by patient_id",
        representation,
        years * 365.25,
    )


def test_the_preset_has_the_papers_design(project):
    project.write("studies/mri.yaml", PRESET)
    study = WorkspaceFolder(project.root).study("mri")
    assert [days / 365.25 for days in study.horizons] == [1, 2, 3, 4, 5, 6]
    assert (study.validation.scheme, study.imputation, study.threshold) == ("leave_one_out", "none", "youden")
    assert (study.tuning.trials, study.tuning.folds, study.tuning.test_fraction) == (20, 10, 0.1)
    assert [one.method for one in study.selection_for("liver_cnn")] == ["none"]


def test_the_papers_table_is_that_of_the_stored_predictions(done):
    rows = predicted(done, "imaging").drop_nulls("label")
    stored = dict(
        done.rows(
            "select metric, value from metrics where model_id = ? and estimate = 'paper_labels' "
            "and censoring = 'dropped' and n = ?",
            rows["model_id"][0],
            rows.height,
        )
    )
    assert stored["auc"] == pytest.approx(roc_auc_score(rows["label"], rows["risk"]))
    assert stored["f1"] == pytest.approx(f1_score(rows["label"], rows["is_high_risk"]))
    dropped, weighted = table(done, "horizons_dropped"), table(done, "horizons_weighted")
    assert int(dropped[0]["4 years"]) == rows.height < int(weighted[0]["4 years"]) == 120
    assert [row["4 years"] for row in dropped if row["Model"] == "imaging"] == [f"{stored['auc']:.2f}"]


def test_treatment_is_a_comparator_and_a_subgroup_and_no_predictor(done):
    uses = "select distinct representation from selections join models using (model_id) where feature like 'treat%'"
    assert done.rows(uses) == [("treatment",)]
    assert done.rows("select distinct representation from models where is_current") == [("combined",)]
    aucs = dict(
        done.rows(
            "select subgroup, value from metrics join models using (model_id) where representation = 'treatment' "
            "and metric = 'auc' and estimate = 'cross_validation' and horizon_days = 1461"
        )
    )
    assert aucs["treatment = transplant"] == pytest.approx(0.5)
    rows = predicted(done, "treatment").drop_nulls("label")
    assert aucs[None] == pytest.approx(
        roc_auc_score(rows["label"], rows["treatment"] == "resection"), abs=0.02
    )


def test_models_are_compared_in_pairs(done):
    pairs = [[predicted(done, name, years) for name in ("clinical", "imaging")] for years in (2, 4)]

    def gains(patients):
        known = [[one["label", "risk"][patients].drop_nulls() for one in pair] for pair in pairs]
        aucs = [
            [
                stats.mannwhitneyu(one.filter("label")["risk"], one.filter(label=False)["risk"]).statistic
                for one in pair
            ]
            for pair in known
        ]
        return np.diff(aucs).ravel() / [one["label"].sum() * (~one["label"]).sum() for one, _ in known]

    gain, draws = gains(np.arange(120)), np.random.default_rng(1).integers(120, size=(150, 120))
    resampled = np.array([gains(patients) for patients in draws])
    rows = [
        row
        for name in ("mean_auc", "delong")
        for row in table(done, f"{name}_dropped")
        if row["Models"] == "imaging − clinical"
    ]
    value, _, high = np.array(
        [re.findall(r"-?[\d.]+", row["Difference in AUC (95% CI)"]) for row in rows], float
    ).T
    assert value == pytest.approx([gain.mean(), *gain], abs=1e-3)
    errors = np.array([resampled.mean(axis=1).std(), *resampled.std(axis=0)])
    assert high - value == pytest.approx(1.96 * np.sqrt(2) * errors, rel=0.15)
    assert rows[0]["Wilcoxon p"] == f"{stats.wilcoxon(gain).pvalue:.3f}"


def test_risk_groups_split_at_the_prevalence_of_the_training_fold(done):
    rows = predicted(done, "clinical")
    assert not rows["is_above_typical"].equals(rows["is_high_risk"])
    times, free = kaplan_meier_estimator(rows["event"].to_numpy(), rows["time_days"].to_numpy())
    low, high = rows.sort("is_above_typical").partition_by("is_above_typical")
    assert (low["risk"].max(), high["risk"].min()) == pytest.approx(
        (1 - free[times <= 1461][-1],) * 2, abs=0.04
    )
    p = compare_survival(
        Surv.from_arrays(rows["event"], rows["time_days"]), rows["is_above_typical"].to_numpy()
    )[1]
    assert table(done, "log_rank")[1]["clinical"] == f"{p:.3f}"


def test_correct_predictions_are_counted_by_treatment(done):
    clinical, imaging = (
        predicted(done, name).filter("label", treatment="resection")["is_above_typical"]
        for name in ("clinical", "imaging")
    )
    row = table(done, "by_treatment")[0]
    counts = [int(row[name].split()[0]) for name in ("n", "clinical", "imaging", "Both clinical and imaging")]
    assert counts == [len(clinical), clinical.sum(), imaging.sum(), (clinical & imaging).sum()]


def test_a_horizon_beyond_follow_up_is_skipped_and_named(done):
    assert done.rows("select distinct horizon_days / 365.25 from models order by all") == [(2,), (4,)]
    assert "There is no model at 9 years" in (done.root / "reports/mri/main/index.html").read_text()


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ("horizons: [9 years]", HccdataError, "No patient was followed for 9 years"),
        (
            "horizons: [1 year, 9 years]\nskip_unsupported_horizons: false",
            DefinitionError,
            "followed for 9 years",
        ),
        ("treatment: therapy\nskip_empty_representations: false", DefinitionError, '"therapy" is not among'),
    ],
)
def test_what_cannot_be_done_is_refused(project, settings, error, message):
    with_cohort(project).write("studies/mri.yaml", f"{PRESET}features: [clinical, scans]\n{settings}")
    with pytest.raises(error, match=message):
        project.run()


@needs_data
def test_without_scans_the_clinical_model_runs_alone_on_tcga(project):
    project.write("cohorts/main.yaml", TCGA)
    project.write(
        "studies/mri.yaml", PRESET + REDUCED + "features: [clinical]\nhorizons: [6 years, 10 years]"
    )
    project.run()
    assert project.rows("select representation, horizon_days, is_current from models") == [
        ("clinical", 2191.5, True)
    ]
    assert table(project, "horizons_weighted")[0]["6 years"] == "325"


@pytest.mark.parametrize(
    ("features", "fitted"),
    [("scans", ["imaging"]), ("clinical", ["clinical", "treatment"])],
)
def test_a_combination_of_one_kind_of_features_is_not_fitted_twice(project, features, fitted):
    with_cohort(project).write("cohorts/main.yaml", COHORT.replace("age: age", "age.years: age"))
    project.write("studies/mri.yaml", PRESET + REDUCED + f"features: [{features}]\nhorizons: [2 years]")
    project.run()
    assert project.rows("select representation, is_current from models order by 1") == [
        (name, name == fitted[0]) for name in fitted
    ]
