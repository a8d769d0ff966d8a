import polars as pl
from sksurv.metrics import concordance_index_censored

import hccdata
from tests.support import Project


def test_the_demo_recovers_its_planted_signal(project):
    finished = project.cli("demo", project.root)
    assert finished.status == 0, finished.err
    assert all(words in finished.out for words in ("c_index", "auc", "synthetic", "Try a query", " ui"))
    truth = pl.read_csv(project.root / "synthetic/truth.csv").join(
        project.sql("from outcomes where outcome = 'recurrence'"), "patient_id"
    )
    best_possible = concordance_index_censored(
        *(truth[name].to_numpy() for name in ("event", "time_days", "log_hazard"))
    )[0]
    found = project.one(
        "select value from metrics where study = 'recurrence' and metric = 'c_index' "
        "and subgroup is null and estimate = 'cross_validation' and is_current"
    )
    assert best_possible - 0.08 < found < best_possible + 0.02
    eleven = project.sql(
        "from metrics join models using (model_id) where models.study = 'ablation-rsf' "
        "and metric = 'c_index' and subgroup is null"
    )
    assert eleven.height == 11
    assert eleven.filter(representation="combined")["ci_low"].item() > 0.5
    assert (
        hccdata.open(project.root).training_set("ablation-rsf", "demo").select("^ablation_radiomics.*$").width
        == 19_740
    )
    rule = "study = 'pathology-svm' and is_current and estimate = 'holdout' and metric = 'auc'"
    assert project.one(f"select ci_low from metrics where {rule} and subgroup is null") > 0.5
    assert project.rows("select distinct is_synthetic from patients") == [(True,)]


def test_the_demo_overwrites_nothing(tmp_path):
    project = Project(tmp_path)
    project.write("features/tumor_radiomics.yaml", "mine")
    assert project.cli("demo", tmp_path).status == 2
    assert (tmp_path / "features/tumor_radiomics.yaml").read_text() == "mine"
