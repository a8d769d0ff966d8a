from itertools import product

import numpy as np
import polars as pl
import pytest

import hccdata
from hccdata.demo.slides import write_slides
from hccdata.errors import DataError, DefinitionError, HccdataError
from hccdata.models.pooled import decide
from hccdata.steps.reproduction import reproduced
from hccdata.steps.training_sets import LINEAGE_OF_ROWS, ROWS, TrainingSet
from tests.models.tissue import preset
from tests.support import Project

GROUPS = ("I", "II", "III")
STUDY = "preset: pathology-svm\ntrain_on: main\nvalidation: {bootstraps: 20}\n"
VARIABLES = (
    "tumor_size: {column: size, unit: cm}, tumor_count: {sql: 1}, macrovascular_invasion: {sql: false}, "
    "extrahepatic_spread: {sql: false}, pivka_ii: {column: marker, unit: mAU/mL}, edmondson: grade"
)
SHARES = [(first / 10, second / 10) for first in range(11) for second in range(11 - first)]


def called(cases):
    """By the preset's rule, from rows of A, B, D, E and G."""
    values = pl.DataFrame(cases, dict.fromkeys("ABDEG", pl.Float64), orient="row")
    values = values.with_columns(C=1 - pl.col("A") - pl.col("B"), F=1 - pl.col("D") - pl.col("E"))
    return [GROUPS[index] for index in decide(preset().decisions["A to G"], values, GROUPS)]


@pytest.mark.parametrize(
    ("tumor", "other", "percent", "group"),
    [
        pytest.param([(0.92, 0.08)], SHARES, 34.8, "I", id="case 1"),
        pytest.param([(0.01, 0.70)], SHARES, 35.2, "II", id="case 25"),
        pytest.param([(a, 0.93 - a) for a in (0, 0.4, 0.93)], [(0, 0.98)], 17.8, "II", id="case 35"),
        pytest.param([(0.02, 0.75)], SHARES, 4.0, "II", id="case 41"),
        pytest.param([(0, 0.47), (0.47, 0)], [(0, 0.18), (0.18, 0)], 18.8, "III", id="case 65"),
    ],
)
def test_the_papers_worked_cases(tumor, other, percent, group):
    """Whatever the values that the paper does not give."""
    assert set(called([(*one, *two, percent) for one, two in product(tumor, other)])) == {group}


def test_the_rule_has_no_gaps():
    percents, others = (0, 10, 10.01, 19, 19.5, 20, 100), [*SHARES, (None, None)]
    assert set(called([(*one, *two, g) for one, two, g in product(SHARES, others, percents)])) == set(GROUPS)
    assert called([(0.1, 0.2, 0.9, 0, g) for g in percents]) == ["III", "III", "I", "I", "I", "II", "II"]
    assert called([(0.3, 0.3, None, None, 15), (0.25, 0.25, None, None, 15)]) == ["I", "III"]


def test_the_split_is_the_papers():
    assert round(158 * preset().validation.test_fraction) == 89


def add_cohort(project, name, count, seed, variables=VARIABLES):
    """The nuclei of each group are less atypical than the last's. Patient 0 is outside Milan, and 1 in no group."""
    random, folder, group = np.random.default_rng(seed), project.root / name, np.arange(count) % 3
    patients = pl.DataFrame(
        {
            "patient_id": [f"{name}-{number:02}" for number in range(count)],
            "atypia": 3.0 - 3 * group,
            "heterogeneity": 0.0,
            "months": [6, 36, *np.array([6, 18, 60])[group[2:]]],
            "recurred": (group < 2).astype(int),
            "size": [7.0, *random.uniform(1, 5, count - 1).round(1)],
            "marker": random.integers(10, 500, count),
            "grade": random.integers(1, 5, count),
        }
    )
    folder.mkdir()
    write_slides(folder, patients, random)
    patients.write_csv(folder / "clinical.csv")
    outcomes = "{recurrence: {time: months, unit: months, event: recurred}}"
    clinical = f"{{file: {name}/clinical.csv, patient_id: patient_id, variables: {{{variables}}}, outcomes: {outcomes}}}"
    project.write(
        f"cohorts/{name}.yaml",
        f"slides: {name}/slides.csv\nrois: {{area_mm2: 0.005, tumor: 2, non_tumor: 1}}\n"
        + f"clinical: {clinical}" * bool(variables),
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pathology"))
    add_cohort(project, "main", 29, seed=0)
    add_cohort(project, "other", 12, seed=1, variables="pivka_ii: {column: marker, unit: mAU/mL}")
    project.write("studies/p.yaml", STUDY + "external: other")
    project.run()
    project.run("other")
    return project


def accuracies(project, cohort):
    return dict(
        project.rows(
            "select representation, value from metrics join models using (model_id) where metrics.study = 'p' "
            "and metrics.cohort = ? and metric = 'accuracy' and subgroup is null and estimate <> 'inner_check'",
            cohort,
        )
    )


def page(project, cohort):
    return (project.root / f"reports/p/{cohort}/index.html").read_text("utf-8")


def test_the_preset_runs_from_slides_to_calls(study):
    assert study.rows("select patient_id, reason from exclusions where study = 'p' order by all") == [
        ("main-00", 'not "within Milan"'),
        ("main-01", "no group (event at another time)"),
    ]
    found = accuracies(study, "main")
    assert len(found) == 9
    assert found["tumor ROIs"] > 0.8 > max(found["tumor markers"], found["tumor and histopathology"])
    assert study.rows("select representation from models where is_current and study = 'p'") == [("A to G",)]
    assert study.rows(
        "select count(*), count(distinct patient_id), count(*) filter (is_high_risk) from predictions "
        "where is_current and study = 'p' and cohort = 'main'"
    ) == [(45, 15, 15)]
    sources = study.sql("from lineage where is_current and study = 'p' and patient_id = 'main-05'")["source"]
    assert set(sources) == {"main/main-05_slide.tif", "main/areas.geojson", "main/clinical.csv"}
    nuclei = hccdata.open(study.root).training_set("p", "main", parts_of="nuclei")
    assert nuclei.height == study.one(
        "select count(*) from features.nuclei where cohort = 'main' and tissue = 'tumor' and patient_id > 'main-01'"
    )


def test_the_report_has_the_papers_tables_and_overlays(study):
    text, folder = page(study, "main"), study.root / "reports/p/main"
    assert "Those in no group, 1 patient here" in text
    assert "flatters accuracy" in text
    assert "tumor markers has pivka_ii." in text
    assert "tumor and histopathology has edmondson and tumor_size." in text
    assert (text.count("data:image/jpeg"), text.count("main-0")) == (4, 0)
    assert [pl.read_csv(folder / f"tables/weights_{number}.csv").height for number in (1, 2, 3)] == [20] * 3
    matrix = pl.read_csv(folder / "tables/calls.csv").drop("True class").to_numpy()
    assert matrix.trace() / matrix.sum() == pytest.approx(accuracies(study, "main")["A to G"])


def test_an_external_cohort_gets_the_models_that_its_variables_allow(study):
    found = accuracies(study, "other")
    assert set(accuracies(study, "main")) - set(found) == {"clinical", "tumor and histopathology"}
    assert found["tumor ROIs"] > 0.8
    assert "There is no model of tumor and histopathology" in page(study, "other")
    # The patient in no group is scored, but not measured.
    assert study.rows(
        "select n, (select count(distinct patient_id) from predictions where cohort = 'other') from metrics "
        "where is_current and cohort = 'other' and metric = 'accuracy'"
    ) == [(11, 12)]


def test_slides_alone_are_scored(study):
    add_cohort(study, "new", 3, seed=2, variables="")
    study.run("new", features=["nuclei", "nuclei_roi"])
    finished = study.cli("score", "p", "new")
    assert finished.status == 0, finished.err
    calls = study.rows(
        "select class from predictions where cohort = 'new' and is_high_risk order by patient_id"
    )
    assert (len(calls), calls[0], calls[2]) == (3, ("I",), ("III",))


def test_the_model_is_reproduced_and_travels(study, tmp_path):
    model = study.one("select model_id from models where is_current and study = 'p'")
    assert reproduced(study.context(), model).is_same
    assert study.cli("export-model", "p", tmp_path / "file").status == 0
    other = Project(tmp_path / "other")
    add_cohort(other, "other", 12, seed=1, variables="pivka_ii: {column: marker, unit: mAU/mL}")
    assert "when G >= 20" in other.cli("import-model", tmp_path / "file").out
    study_file = other.root / "studies/p.yaml"
    study_file.write_text(study_file.read_text().replace("external: []", "external: other"))
    other.run("other")
    risks = "select risk from predictions where cohort = 'other' and is_current order by patient_id, class"
    assert other.rows(risks) == study.rows(risks) != []


def test_a_cohort_without_clinical_variables_needs_only_do_without_the_rule(study):
    defined = (study.root / "cohorts/main.yaml").read_text()
    study.write("cohorts/bare.yaml", defined.replace(VARIABLES, ""))
    study.write("studies/bare.yaml", STUDY.replace("main", "bare"))
    with pytest.raises(DefinitionError, match=r"include: \{within Milan: false\}"):
        study.run("bare")
    study.write("studies/bare.yaml", STUDY.replace("main", "bare") + "include: {within Milan: false}")
    study.run("bare")
    assert study.one("select count(*) from models where study = 'bare'") == 6
    assert "no model of tumor markers" in (study.root / "reports/bare/bare/index.html").read_text("utf-8")


def test_a_slide_of_the_recurrence_is_not_learnt_from(project):
    add_cohort(project, "main", 5, seed=0)
    manifest, clinical = (
        pl.read_csv(project.root / "main" / name) for name in ("slides.csv", "clinical.csv")
    )
    early = manifest.filter(pl.col("patient_id") != "main-04").with_columns(date=pl.lit("2020-01-20"))
    late = manifest.filter(patient_id="main-04").with_columns(
        patient_id=pl.lit("main-00"), date=pl.lit("2020-09-01")
    )
    pl.concat([early, late]).write_csv(project.root / "main/slides.csv")
    project.write("features/summed.yaml", "extractor: nuclei_roi")
    project.write(
        "studies/s.yaml",
        "{train_on: main, outcome: recurrence, features: summed, predict_at: after_treatment}",
    )

    def joined():
        project.run(features=["summed"])
        return TrainingSet("s").build(project.context(), "main").tables

    with pytest.raises(DataError, match="main-00 has slides that lie over 30 days apart"):
        joined()
    clinical.with_columns(day=pl.lit("2020-01-10")).write_csv(project.root / "main/clinical.csv")
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("variables:", "index_date: day, variables:"))
    found = joined()
    early.write_csv(project.root / "main/slides.csv")
    assert found[ROWS].equals(joined()[ROWS])
    assert not found[LINEAGE_OF_ROWS]["source"].str.contains("main-04").any()


def test_an_ordinary_study_gets_means_per_patient_and_tissue(study):
    plain = "train_on: main\noutcome: recurrence\nfeatures: nuclei_roi\nvalidation: {repeats: 1, bootstraps: 20}\n"
    study.write("studies/plain.yaml", plain)
    with pytest.raises(DefinitionError, match="predict_at: after_treatment"):
        study.run(studies=["plain"])
    study.write("studies/plain.yaml", plain + "predict_at: after_treatment")
    study.run(studies=["plain"])
    rows = hccdata.open(study.root).training_set("plain", "main")
    expected = study.sql(
        "select avg(AreaShape_Area_mean) from features.nuclei_roi where cohort = 'main' and tissue = 'tumor' "
        "group by patient_id order by patient_id"
    )
    assert rows["nuclei_roi.tumor.AreaShape_Area_mean"].to_numpy() == pytest.approx(expected.to_numpy()[:, 0])
    assert study.one("select value from metrics where study = 'plain' and metric = 'c_index'") > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("groups: {II: {event_after: 20 months}}", 'no patient is left in "II"'),
        ("parts: {tumor ROIs: {features: clinical}}", '"clinical" has no row per ROI'),
    ],
)
def test_what_the_cohort_cannot_give_is_refused(study, settings, message):
    study.write("studies/wrong.yaml", STUDY + settings)
    with pytest.raises(HccdataError, match=message):
        study.run(studies=["wrong"])
