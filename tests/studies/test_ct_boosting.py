import polars as pl
import pytest

from hccdata.steps import graph
from hccdata.steps.recipe import Recipe
from hccdata.workspace.folder import WorkspaceFolder


@pytest.fixture
def workspace(project):
    project.write("cohorts/main.yaml", "images: [main.csv]")
    project.write("studies/ct.yaml", "preset: ct-boosting\ntrain_on: main")
    return WorkspaceFolder(project.root)


def test_it_has_the_papers_features_and_models(workspace):
    names, study = Recipe.load(workspace, "ct_radiomics").feature_names, workspace.study("ct")
    assert (len(names), sum(name.startswith("original") for name in names)) == (788, 100)
    assert (len(study.representations), len(study.learners), study.paper_order) == (7, 4, True)


def test_the_segmenter_trains_on_the_studys_cohort_unless_told_otherwise(project, workspace):
    def trained():
        runs = graph.plan(workspace, "main", [], ["ct"])
        return [run.cohort for run in runs for step in run.steps if step.key == "segmenters/ct_unet"]

    assert trained() == ["main"]
    project.write("cohorts/outlined.yaml", "images: [outlined.csv]")
    project.write("segmenters/ct_unet.yaml", "train_on: outlined")
    assert trained() == ["outlined"]
    project.write("segmenters/ct_unet.yaml", "weights: elsewhere")
    assert trained() == []


def test_one_phase_with_manual_masks_needs_no_network_and_has_the_papers_figures(project):
    project.add_cohort(patients=40)
    project.write(
        "features/ct_radiomics.yaml", "images: {phase: [], reader: []}\nparams: {imageType: {Wavelet: false}}"
    )
    project.write(
        "studies/ct.yaml",
        """
        preset: ct-boosting
        train_on: main
        representations: {radiomics: ct_radiomics, radiomics + clinical: '*'}
        learners: [lightgbm, gbdt]
        parameters: {lightgbm: &few {trees: 20, learning_rate: 0.1, depth: 2}, gbdt: *few}
        selection: {'*': {folds: 3}}
        validation: {folds: 3}
        """,
    )
    assert not any(key.startswith(("segmenters", "masks")) for key in project.run())
    folder = project.root / "reports/ct/main"
    compared = pl.read_csv(folder / "tables/candidates.csv")
    assert (
        compared["Features"].to_list() == ["clinical"] * 2 + ["radiomics"] * 2 + ["radiomics + clinical"] * 2
    )
    assert {"AUC", "In the paper's order (optimistic)"} < set(compared.columns)
    assert pl.read_csv(folder / "tables/candidates_calls.csv").shape == (6, 6)
    assert "original_firstorder" in (folder / "figures/lasso_1.svg").read_text()
    assert "sex = F" in (folder / "figures/kaplan_meier_by_variables.svg").read_text()
    assert (folder / "figures/roc_candidates_at_3_years.svg").exists()
    assert "a network that was trained" not in (folder / "index.html").read_text()
