import re
import shutil

import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk
from sksurv.metrics import concordance_index_censored

import hccdata
from hccdata.errors import DefinitionError, HccdataError
from hccdata.steps.scoring import Scoring
from hccdata.steps.status import statuses
from tests.support import FIRST_ORDER, ball, write_image

STUDY = "train_on: main\noutcome: recurrence\nfeatures: [clinical, basic]\n"
CURRENT = "select model_id from models where is_current"


@pytest.fixture
def data(project):
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", STUDY)
    return project.add_cohort(patients=40)


def score(project, cohort, model_id=None):
    return Scoring("rfs", on_request=True, model_id=model_id).run(project.context(), cohort)


def test_each_horizon_gets_a_model_and_each_patient_a_prediction_per_repeat(project, data):
    project.write("studies/rfs.yaml", STUDY + "horizons: [1 year, 3 years]\nvalidation: {repeats: 2}")
    project.run()
    assert project.rows("select horizon_days from models where is_current order by 1") == [
        (365.25,),
        (1095.75,),
    ]
    assert project.rows(
        "select distinct count(*) from predictions where out_of_fold group by model_id, patient_id"
    ) == [(2,)]
    assert project.one("select min(value) from metrics where metric = 'auc' and is_current") > 0.7
    rows = hccdata.open(project.root).training_set("rfs", "main")
    assert rows.height == 40
    assert {"age", "sex", "basic.tumor.original_firstorder_Mean"} < set(rows.columns)


def test_retraining_keeps_earlier_models_and_shows_each_once(project, data):
    project.run()
    first = project.one(CURRENT)
    assert project.run()["models/rfs"].computed == 0
    write_image(data / "P003_mask.nii.gz", ball(3))
    project.run()
    assert project.one(CURRENT) != first
    assert project.one("select count(*) from models where representation = 'basic + clinical'") == 2
    write_image(data / "P003_mask.nii.gz", ball())
    project.run()
    assert project.one("select model_id from models where is_current") == first
    assert project.rows("select distinct count(*) from lineage group by model_id") == [(120,)]
    assert project.rows("select distinct count(*) from predictions where repeat = 0 group by model_id") == [
        (40,)
    ]


def test_an_external_cohort_is_scored_and_never_trained_on(project, data):
    project.run()
    model = project.one(CURRENT)
    project.add_cohort("other", patients=30, seed=1)
    project.write("studies/rfs.yaml", STUDY + "external: other")
    project.run("other")
    assert project.one(CURRENT) == model
    [(value, count)] = project.rows(
        "select value, n from metrics where estimate = 'external' and metric = 'c_index' and subgroup is null "
        "and is_current"
    )
    truth = project.sql(
        "from predictions join outcomes using (cohort, patient_id) where cohort = 'other' and is_current"
    )
    expected = concordance_index_censored(
        *(truth[name].to_numpy() for name in ("event", "time_days", "risk"))
    )
    assert value == pytest.approx(expected[0])
    assert (
        count
        == project.one(
            "select count(*) from predictions where cohort = 'other' and is_current and not was_trained_on"
        )
        == 30
    )


@pytest.mark.parametrize(
    ("patients", "events", "is_measured"), [(9, 9, False), (12, 2, False), (10, 3, True)]
)
def test_an_external_metric_takes_enough_patients_and_events(project, data, patients, events, is_measured):
    project.write("studies/rfs.yaml", STUDY + "external: other\nvalidation: {repeats: 1, bootstraps: 20}")
    table = project.add_cohort("other", patients, seed=1) / "clinical.csv"
    pl.read_csv(table).with_columns(
        RFS=pl.int_range(patients) + 1, Status=(pl.int_range(patients) < events).cast(int)
    ).write_csv(table)
    project.run("other")
    assert bool(project.one("select count(*) from metrics where estimate = 'external'")) == is_measured
    assert project.one("select count(*) from predictions where cohort = 'other' and is_current") == patients
    folder = project.root / "reports/rfs/other"
    assert ("was not measured" not in (folder / "index.html").read_text()) == is_measured
    assert (folder / "figures/kaplan_meier.png").exists() == is_measured


def test_a_study_whose_models_were_retired_asks_to_be_trained(project, data):
    project.write("studies/rfs.yaml", STUDY + "validation: {repeats: 1, bootstraps: 20}")
    project.run()
    study = (project.root / "studies/rfs.yaml").rename(project.root / "rfs.yaml")
    project.run()
    study.rename(project.root / "studies/rfs.yaml")
    with pytest.raises(HccdataError, match="hccdata run main --study rfs"):
        score(project, "main")
    [failed] = (one for one in statuses(project.context()) if one.step == "predictions/rfs")
    assert failed.state != "current"


def test_scoring_uses_the_models_own_feature_version(project, data):
    project.add_cohort("other", patients=5, seed=1)
    project.run()
    version, model = project.rows(
        "select distinct feature_version, model_id from lineage where feature_set = 'basic' and is_current"
    )[0]
    project.write(
        "features/basic.yaml", FIRST_ORDER.replace("{featureClass", "{setting: {binWidth: 5}, featureClass")
    )
    project.run()
    project.run("other")
    score(project, "other", model)
    assert (
        project.one(
            "select distinct feature_version from lineage where cohort = 'other' and feature_set = 'basic'"
        )
        == version
    )
    assert project.one("select distinct feature_version from features.basic") != version
    score(project, "other")
    assert project.one("select count(*) from predictions where cohort = 'other'") == 10

    (project.root / "features/basic.yaml").rename(project.root / "features/renamed.yaml")
    project.write("studies/rfs.yaml", STUDY.replace("basic", "renamed"))
    assert score(project, "other", model).computed == 5


def test_a_training_patients_score_is_marked_and_not_evaluated(project, data):
    project.run()
    score(project, "main")
    assert project.rows("select distinct was_trained_on from predictions where not out_of_fold") == [(True,)]
    assert project.rows("select distinct estimate from metrics") == [("cross_validation",)]


def test_variables_known_after_treatment_stay_out(project, data):
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("age: Age", "age: {column: Age, known: after_treatment}"))
    project.run()
    assert "age" not in hccdata.open(project.root).training_set("rfs", "main").columns


@pytest.mark.parametrize(("lesions", "radii"), [("largest", [4]), ("mean", [4, 2])])
def test_several_lesions_become_one_row(project, data, lesions, radii):
    write_image(data / "small.nii.gz", ball(2))
    rows = (data / "images.csv").read_text().replace("modality", "modality,lesion").replace(",CT", ",CT,b")
    (data / "images.csv").write_text(rows + "P000,P000.nii.gz,small.nii.gz,CT,a\n")
    project.write("studies/rfs.yaml", STUDY + f"lesions: {lesions}")
    project.run()
    volume = hccdata.open(project.root).training_set("rfs", "main")["basic.tumor.original_shape_VoxelVolume"][
        0
    ]
    assert volume == pytest.approx(sum(ball(radius).sum() for radius in radii) / len(radii) * 2.4)


@pytest.mark.parametrize(
    ("study", "error", "message"),
    [
        (STUDY.replace("recurrence", "recurence"), DefinitionError, 'Did you mean "recurrence"'),
        (STUDY.replace("basic", "basics"), DefinitionError, 'key features: "basics" is not defined'),
        (STUDY + "subgroups: sexx", DefinitionError, 'key subgroups.*Did you mean "sex"'),
        (STUDY + "selection: laso", DefinitionError, 'key selection.*Did you mean "lasso"'),
        (STUDY + "selection: {basics: lasso}", DefinitionError, 'Did you mean "basic"'),
        (
            STUDY + "selection: {basic: {method: forest, tops: 2}}",
            DefinitionError,
            "key selection.basic.tops",
        ),
        (STUDY + "validation: {test_fraction: 0.2}", DefinitionError, "no effect on k_fold"),
        (STUDY + "threshold: 50%", DefinitionError, "key threshold"),
        (STUDY + "horizons: 1 day", HccdataError, "too few"),
    ],
)
def test_a_study_that_cannot_run_says_why(project, data, study, error, message):
    project.write("studies/rfs.yaml", study)
    with pytest.raises(error, match=message):
        project.run()


def test_candidates_are_models_and_one_for_each_horizon_is_current(project, data):
    project.write(
        "studies/rfs.yaml",
        STUDY
        + """
horizons: [1 year, 2 years]
learners: [logistic, cox]
representations: {intensity: basic.tumor.*firstorder*, combined: [clinical, basic]}
selection: {clinical: [univariable, backward_aic], basic: {method: forest, top: 3, trees: 30}}
parameters: {cox: {penalty: {low: 0.1, high: 10, log: true}}}
validation: {repeats: 1, bootstraps: 20}
subgroups: [sex, age]
""",
    )
    project.run()
    assert (
        project.rows("select count(*), count_if(is_current) from models group by horizon_days")
        == [(6, 1)] * 2
    )
    for table in ("metrics", "predictions", "selections", "attributions", "lineage"):
        assert project.one(f"select count(distinct model_id) from {table}") == 12
    by_variable = "select sum(n) from metrics where subgroup is not null group by model_id, subgroup[:3]"
    assert project.rows(by_variable) == [(40,)] * 24
    assert not list((project.root / "store/folds").rglob("*.json"))
    project.add_cohort("other", patients=20, seed=1)
    project.run("other")
    score(project, "other")
    assert (
        project.one("select count(*) from metrics where estimate = 'external' and subgroup = 'sex = F'") == 2
    )


def test_a_held_out_patient_is_scored_as_in_validation(project, data):
    project.write("studies/rfs.yaml", STUDY + "validation: {scheme: holdout, bootstraps: 20}")
    project.run()
    score(project, "main")
    both = project.sql(
        "select count(*), max(risk) - min(risk) as gap from predictions "
        "where is_current and not was_trained_on group by patient_id"
    )
    assert both.rows() == [(2, pytest.approx(0, abs=1e-9))] * 12
    assert (
        project.one("select count(distinct patient_id) from event_probabilities where estimate is null") == 40
    )


def test_one_scan_under_two_ids_stops_the_study_until_acknowledged(project, data):
    shutil.copy(data / "P001.nii.gz", data / "P007.nii.gz")
    write_image(data / "P007_mask.nii.gz", ball(3))
    with pytest.raises(HccdataError, match=r"P007 and P001 \(an identical scan\)"):
        project.run()
    project.write("studies/rfs.yaml", STUDY + "acknowledge: shared_patients")
    assert project.run()["models/rfs"].computed == 2


def test_a_training_patient_in_an_external_cohort_is_caught_and_never_measured(project, data):
    other = project.add_cohort("other", patients=20, seed=1)
    # Saved again without compression, it is another file with the same voxels.
    sitk.WriteImage(sitk.ReadImage(data / "P030.nii.gz"), other / "again.nii")
    (other / "images.csv").write_text((other / "images.csv").read_text().replace("P002.nii.gz", "again.nii"))
    project.write("studies/rfs.yaml", STUDY + "external: other")
    with pytest.raises(HccdataError, match=r"P002 and P030 \(identical features\)"):
        project.run("other")
    project.write("studies/rfs.yaml", STUDY + "external: other\nacknowledge: shared_patients")
    project.run("other")
    assert project.one("select distinct patient_id from predictions where was_trained_on") == "P002"
    assert project.one("select distinct n from metrics where estimate = 'external'") == 19


def test_a_study_of_extracted_features_alone_has_no_comparator(project, data):
    project.write("studies/rfs.yaml", STUDY.replace("clinical, ", "") + "subgroups: sex")
    project.run()
    assert project.rows("select representation, is_current from models") == [("basic", True)]
    assert project.one("select sum(n) from metrics where subgroup in ('sex = F', 'sex = M')") == 40


def test_lesions_of_several_classes_are_split_by_patient(project):
    size = np.random.default_rng(0).uniform(1, 4, 90)
    lesions = {"ID": np.arange(90) // 2, "Lesion": np.arange(90) % 2, "Size": size.round(2)}
    grade = np.digitize(size + np.random.default_rng(1).normal(0, 0.6, 90), [2, 3])
    pl.DataFrame(lesions | {"MVI": [f"M{one}" for one in grade]}).write_csv(project.root / "lesions.csv")
    project.write(
        "cohorts/main.yaml",
        """
        clinical:
          - {file: lesions.csv, patient_id: ID, lesion: Lesion, variables: {size: Size},
             outcomes: {mvi: {event: MVI, classes: [M0, M1, M2]}}}
        """,
    )
    project.write(
        "studies/mvi.yaml", "train_on: main\noutcome: mvi\nunit: lesion\nfeatures: clinical\nsubgroups: size"
    )
    project.run()
    assert project.rows(
        "select distinct count(*), count(distinct fold), round(sum(risk), 6) from predictions group by patient_id, repeat"
    ) == [(6, 1, 2)]
    assert project.one("select value from metrics where metric = 'auc' and subgroup is null") > 0.7
    assert project.rows("select n from metrics where subgroup is not null") == [(45,), (45,)]
    for command in (["lineage", "mvi", "main", "7"], ["score", "mvi", "main"]):
        shown = project.cli(*command).out
        assert re.search(r"lesion +class +risk", shown)
        assert len(re.findall(r" [01] +M[012] +[0-9]", shown)) == (6 if "lineage" in command else 270)


def test_a_variable_of_dates_is_no_feature(project, data):
    days = [f"2019-04-{1 + number % 9:02}" for number in range(40)]
    pl.read_csv(data / "clinical.csv").with_columns(Sex=pl.Series(days)).write_csv(data / "clinical.csv")
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("sex: Sex", "admitted: Sex"))
    project.run()
    assert {"age", "admitted"} & set(hccdata.open(project.root).training_set("rfs", "main").columns) == {
        "age"
    }
