import numpy as np
import polars as pl
from sksurv.metrics import concordance_index_censored

import hccdata
from hccdata.demo.patients import ATYPIA_HAZARD_RATIO
from hccdata.workspace import presets
from tests.support import Project, pretrained


def test_the_demo_recovers_its_planted_signal(project):
    pretrained("timm/resnet18.a1_in1k")
    finished = project.cli("demo", project.root)
    assert finished.status == 0, finished.err
    assert all(words in finished.out for words in ("c_index", "auc", "synthetic", "Try a query", " ui"))
    truth = pl.read_csv(project.root / "synthetic/truth.csv").join(
        project.sql("from outcomes where outcome = 'recurrence'"), "patient_id"
    )
    # The study has no slides, and nothing else shows atypia.
    visible = truth["log_hazard"] - np.log(ATYPIA_HAZARD_RATIO) * truth["atypia"]
    best_possible = concordance_index_censored(truth["event"].to_numpy(), truth["time_days"], visible)[0]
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
    headline = (
        "select study, avg(ci_low) from metrics where is_current and subgroup is null and metric in ('auc', 'c_index') "
        "and estimate in ('holdout', 'cross_validation') group by study"
    )
    lower_limits = dict(project.rows(headline))
    assert all(lower_limits[preset] > 0.5 for preset in presets.names()), lower_limits
    assert project.one("select count(*) from models where study = 'ct-boosting'") == 7 * 4
    assert project.rows("select distinct reader from features.ct_radiomics") == [("ct_unet",)]
    assert project.rows("select distinct is_synthetic from patients") == [(True,)]


def test_the_demo_overwrites_nothing(tmp_path):
    project = Project(tmp_path)
    project.write("features/tumor_radiomics.yaml", "mine")
    assert project.cli("demo", tmp_path).status == 2
    assert (tmp_path / "features/tumor_radiomics.yaml").read_text() == "mine"
