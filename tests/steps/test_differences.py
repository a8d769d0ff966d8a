import polars as pl
import pytest

import hccdata
from hccdata.features.radiomics.extractor import Radiomics
from tests.steps.hospitals import STUDY, add_hospital, change, edit, run
from tests.support import FIRST_ORDER, ball, write_image


def diff(project, *names):
    """By subject, less its ids, and change."""
    rows = hccdata.open(project.root).diff(*names).rows()
    return {(subject.partition(":")[0], what): items for subject, what, items in rows}


@pytest.fixture
def first(project):
    project.write("studies/s.yaml", STUDY)
    add_hospital(project)
    model = run(project)
    project.cli("tag", "submitted")
    return model


def test_changed_patients_are_traced_to_their_file(project, first):
    assert project.cli("diff", "submitted").out == "Nothing differs.\n"
    table = project.root / "main.csv"
    rows = pl.read_csv(table)
    pl.concat([rows[1:], rows[:1].with_columns(ID=pl.lit("NEW"))]).reverse().write_csv(table)
    change(table, Age=pl.col("Age") + (pl.col("ID") == "MAIN-007"))
    second = run(project)
    found = diff(project, "submitted")
    assert {what: items for (subject, what), items in found.items() if subject == "clinical of main"} == {
        "because of": ["main.csv"],
        "files changed": ["main.csv"],
        **{f"{name}: patients added": ["NEW"] for name in ("features", "outcomes", "patient_details")},
        **{f"{name}: patients removed": ["MAIN-000"] for name in ("features", "outcomes", "patient_details")},
        "features: patients changed": ["MAIN-007"],
        "features: columns changed": ["age"],
    }
    of_model = {key: items for key, items in found.items() if key[0] == "model of s"}
    assert of_model == diff(project, first, second) == diff(project, first)
    assert of_model["model of s", "training set: patients changed"] == ["MAIN-007"]
    assert of_model["model of s", "files changed"] == ["main.csv"]
    assert not any(subject == "features/texture of main" for subject, _ in found)
    assert "MAIN-007" in project.cli("diff", "submitted", "now").out


def test_a_models_settings_and_variables_are_compared(project, first):
    edit(project.root / "cohorts/main.yaml", "marker >= 3", "marker >= 4")
    edit(project.root / "cohorts/main.yaml", "sex: Sex, ", "")
    project.write("studies/s.yaml", STUDY + "clip_percent: 5")
    run(project)
    found = {what: items for (_, what), items in diff(project, first).items()}
    assert found["settings"] == ["clip_percent: 1.0 -> 5.0"]
    assert "expressions.is_raised: marker >= 3 -> marker >= 4" in found["feature set clinical"]
    assert found["training set: columns changed"] == ["is_raised"]
    assert found["training set: columns removed"] == ["sex"]
    assert found["performance"][0].startswith("c_index by cross_validation: 0.")


def test_feature_versions_and_their_snapshots(project, monkeypatch):
    monkeypatch.setattr(Radiomics, "prepare", lambda _: None)
    monkeypatch.setattr(
        Radiomics, "extract", lambda _, scan, mask: {"original_shape_Elongation": mask.inside.sum()}
    )
    data, latest = project.add_cohort(patients=3), "from snapshots where name = 'basic' and is_current"
    project.write("features/basic.yaml", FIRST_ORDER)
    project.run()
    [(snapshot, version)] = project.rows(f"select snapshot_id, feature_version {latest}")
    write_image(data / "P001_mask.nii.gz", ball(3))
    project.run()
    found = {what: items for (_, what), items in diff(project, snapshot).items()}
    assert found["because of"] == ["images"]
    assert found["files changed"] == ["data/main/P001_mask.nii.gz"]
    assert found["features: patients changed"] == ["P001"]
    assert "original_shape_Elongation" in found["features: columns changed"]

    edit(
        project.root / "features/basic.yaml",
        "{featureClass: {shape: ,",
        "{setting: {binWidth: 5}, featureClass: {glcm: , shape: ,",
    )
    project.run()
    assert diff(project, version) == {
        ("feature version", "definition"): [
            "params.featureClass.glcm added",
            'params.setting: none -> {"binWidth": 5}',
        ]
    }
    project.cli("gc", "--older-than", 0, "--yes")
    assert "gc has removed" in project.cli("diff", snapshot).out


def test_what_cannot_be_compared_is_refused(project, first):
    for names, message in {
        (first, "submitted"): "two of a kind",
        ("0123456789ab",): "No snapshot, feature version or model",
        ("submited",): 'Did you mean "submitted"',
    }.items():
        refused = project.cli("diff", *names)
        assert (refused.status, message in refused.err) == (2, True)


def test_the_command_shows_a_step_that_was_added(project):
    add_hospital(project)
    project.run()
    project.cli("tag", "before")
    add_hospital(project, "other", 5)
    project.run("other")
    assert "added" in project.cli("diff", "before").out
