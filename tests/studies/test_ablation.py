import numpy as np
import polars as pl
import pytest
from scipy import ndimage

import hccdata
from hccdata.errors import DefinitionError
from hccdata.steps.recipe import Recipe
from hccdata.workspace.folder import WorkspaceFolder
from tests.support import DATA, FIRST_ORDER, GRID, ball, needs_data, write_image

PRESET = "preset: ablation-rsf\ntrain_on: main\n"
REDUCED = (
    "selection: {'*': [icc, {method: forest, top: 20, trees: 200}]}\n"
    "parameters: {rsf: {trees: 50}}\ntuning: {trials: 3, folds: 3}\nvalidation: {bootstraps: 50}\n"
)
TACE = f"""
clinical:
  - file: {DATA}/tables/hcc-tace-seg/HCC-TACE-Seg_clinical_data-V2.xlsx
    patient_id: TCIA_ID
    variables: {{age: age, afp: {{column: AFP, unit: ng/mL}}, nodularity: tumor_nodul, invasion: Vascular invasion}}
    outcomes:
      death: {{time: OS, unit: weeks, event: Death_1_StillAliveorLostToFU_0}}
feature_tables:
  radiomics: {{file: {DATA}/tables/radmlbench/HCC-TACE-Seg.csv.gz, patient_id: ID, exclude: [Target]}}
"""
STABLE = "train_on: main\noutcome: recurrence\nfeatures: basic\nselection: icc\nvalidation: holdout\n"


def test_the_preset_has_the_papers_size(project):
    project.write("studies/ablation.yaml", PRESET)
    workspace = WorkspaceFolder(project.root)
    recipe, study = Recipe.load(workspace, "ablation_radiomics"), workspace.study("ablation")
    assert len(recipe.feature_names) * len(recipe.regions) * len(recipe.definition.images.phase) == 19_740
    assert len(study.representations) == 11
    forest = study.selection_for("ablation_radiomics")[-1]
    assert (forest.top, forest.trees, forest.forests) == (20, 1000, 100)


def test_files_override_a_preset_key_by_key(project):
    project.write(
        "studies/ablation.yaml",
        PRESET + "cutoffs: {afp: 400ng/mL, ggt: false}\nvalidation: {scheme: k_fold}\ntuning: {trials: 2}",
    )
    project.write("features/ablation_radiomics.yaml", "params: {setting: {binWidth: 10}}")
    workspace = WorkspaceFolder(project.root)
    study, setting = (
        workspace.study("ablation"),
        workspace.feature_set("ablation_radiomics").params["setting"],
    )
    assert study.cutoffs == {"albumin": "40 g/L", "tumor_size": "30 mm", "afp": "400 ng/mL"}
    assert (study.validation.scheme, study.tuning.search, study.tuning.trials) == ("k_fold", "bayesian", 2)
    assert (setting["binWidth"], setting["normalize"]) == (10, True)
    project.write("studies/ablation.yaml", "preset: ablation")
    with pytest.raises(DefinitionError, match='Did you mean "ablation-rsf"'):
        workspace.study("ablation")


def test_cutoffs_convert_units_and_make_subgroups(project):
    data = project.add_cohort(patients=40)
    sizes = np.resize([2.0, 3.0, 3.1, 4.5], 40)
    pl.read_csv(data / "clinical.csv").with_columns(Size=sizes).write_csv(data / "clinical.csv")
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text().replace("age: Age", "tumor_size: {column: Size, unit: cm}"))
    project.write(
        "studies/cut.yaml",
        "train_on: main\noutcome: recurrence\nfeatures: clinical\ncutoffs: {tumor_size: 30 mm, afp: 25 ng/mL}",
    )
    project.run()
    assert (
        hccdata.open(project.root).training_set("cut", "main")["tumor_size > 30 mm"].to_list()
        == (sizes > 3).tolist()
    )
    assert project.rows("select subgroup, n from metrics where subgroup is not null order by 1") == [
        ("tumor_size <= 30 mm", 20),
        ("tumor_size > 30 mm", 20),
    ]
    cohort.write_text(cohort.read_text().replace("{column: Size, unit: cm}", "Size"))
    with pytest.raises(DefinitionError, match="in no known unit"):
        project.run()


def read_twice(project, data, patients, seed):
    """The second reader's outline is of any size, so the volume is unstable and the mean intensity is not."""
    random, rows = np.random.default_rng(seed), pl.read_csv(data / "images.csv")
    first = rows.filter(reader="a") if "reader" in rows.columns else rows.with_columns(reader=pl.lit("a"))
    second = first.filter(pl.col("patient_id").is_in(patients)).with_columns(
        reader=pl.lit("b"), mask=pl.col("patient_id") + "_b.nii.gz"
    )
    for name in second["mask"]:
        write_image(data / name, ball(random.uniform(2.5, 5)))
    pl.concat([first, second]).write_csv(data / "images.csv")


def test_the_icc_filter_sees_training_patients_only(project):
    data = project.add_cohort(patients=40)
    for number, radius in enumerate(np.linspace(3, 4.5, 40)):
        write_image(data / f"P{number:03}_mask.nii.gz", ball(radius))
    project.write("features/basic.yaml", FIRST_ORDER + "perturbed_reader: if_needed")
    project.write("studies/stable.yaml", STABLE)
    chosen = "select regexp_extract(feature, '[^_]*$') from selections join models using (model_id) where is_current"

    read_twice(project, data, [f"P{number:03}" for number in range(40)], seed=0)
    project.run()
    assert {"Mean", "VoxelVolume"} & set(project.sql(chosen).to_series()) == {"Mean"}
    assert (
        "from a second reader, for 40 patients"
        in (project.root / "reports/stable/main/index.html").read_text()
    )

    read_twice(project, data, project.sql("select patient_id from predictions").to_series().to_list(), seed=0)
    project.run()
    assert "VoxelVolume" in set(project.sql(chosen).to_series())

    read_twice(project, data, ["P000"], seed=0)
    project.run()
    assert (
        "from perturbed masks, for 40 patients"
        in (project.root / "reports/stable/main/index.html").read_text()
    )


def test_a_missing_sequence_is_a_gap_and_its_model_is_skipped(project):
    data = project.add_cohort(patients=30)
    rows = pl.read_csv(data / "images.csv").with_columns(modality=pl.lit("MR"), phase=pl.lit("t2"))
    for name in rows["image"][:20]:
        write_image(
            data / f"t1_{name}",
            ndimage.gaussian_filter(
                np.random.default_rng(list(name.encode())).normal(100, 50, GRID.shape), 0.5
            ),
        )
    pl.concat([rows, rows[:20].with_columns(image="t1_" + pl.col("image"), phase=pl.lit("t1"))]).write_csv(
        data / "images.csv"
    )
    project.write("studies/ablation.yaml", PRESET + REDUCED)
    project.write("features/ablation_radiomics.yaml", "params: {imageType: {LoG: false, Wavelet: false}}")
    project.run()
    assert hccdata.open(project.root).training_set("ablation", "main").height == 30
    stored = dict(project.rows("select representation, is_current from models"))
    assert stored.keys() == {
        "T",
        "PT (5 mm)",
        "PT (5 + 5 mm)",
        "T+PT-T1",
        "T+PT-T2",
        "T+PT",
        "clinical",
        "combined",
    }
    assert [name for name, is_current in stored.items() if is_current] == ["combined"]


@needs_data
def test_the_model_path_runs_on_real_hcc_radiomics(project):
    project.write("cohorts/main.yaml", TACE)
    project.write(
        "studies/ablation.yaml", PRESET + REDUCED + "outcome: death\nfeatures: [clinical, radiomics]"
    )
    project.run()
    found = project.rows(
        "select representation, n from metrics join models using (model_id) "
        "where metric = 'c_index' and estimate = 'holdout' and subgroup is null order by 1"
    )
    assert found == [("T+PT", 25), ("clinical", 25), ("combined", 25)]
    assert (
        project.one(
            "select count(*) from selections join models using (model_id) "
            "where is_current and is_in_model and feature like 'radiomics.%'"
        )
        == 20
    )
