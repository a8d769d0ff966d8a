import json
import re
import shutil
import zipfile
from functools import reduce
from operator import getitem

import polars as pl
import pytest

from hccdata.steps import model_file
from hccdata.steps.model_import import with_portable_backbone
from tests.steps.hospitals import STUDY, add_hospital, change, edit, run, score
from tests.support import Project

FOREST = "learners: rsf\nparameters: {rsf: {trees: 5}}"
TREES = "horizons: [1 year, 2 years]\nlearners: lightgbm\nparameters: {lightgbm: {trees: 5}}"
IN_SAMPLE = "select distinct was_trained_on from predictions where cohort = ?"


def exported(folder, more=""):
    """The workspace that trained the model, and its file."""
    origin = Project(folder / "origin")
    add_hospital(origin, patients=80)
    add_hospital(origin, "other", 30, seed=1, older=25)
    origin.write("studies/s.yaml", STUDY + more)
    run(origin)
    done = origin.cli("export-model", "s", folder / "s.hccmodel")
    assert done.status == 0, done.err
    return origin, folder / "s.hccmodel"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {more: exported(tmp_path_factory.mktemp("shared"), more) for more in ("", FOREST, TREES)}


def text_of(file):
    with zipfile.ZipFile(file) as archive:
        assert archive.namelist() == ["model.json"]
        return archive.read("model.json").decode()


@pytest.mark.parametrize("more", ["", FOREST, TREES], ids=["cox", "forest", "trees"])
def test_an_imported_model_scores_as_it_did_at_home(project, files, more):
    origin, file = files[more]
    add_hospital(project, "other", 30, seed=1, older=25)
    assert project.cli("import-model", file).status == 0
    assert score(project, "other") == score(origin, "other")
    for query in (
        "select metric, time_days, value from metrics where estimate = 'external' order by all",
        "select patient_id, feature, contribution from contributions order by all",
        "select feature, measure, category, has_drifted, round(distance, 0) from drift order by all",
    ):
        assert project.rows(query) == origin.rows(query) != []


def test_the_file_has_nothing_of_one_patient_or_this_machine(tmp_path):
    origin, file = exported(tmp_path, "include: {consented: \"patient_id != 'MAIN-003'\", adult: age >= 18}")
    change(
        origin.root / "main.csv",
        Cause=pl.when(pl.int_range(80) == 0).then(pl.lit("Wilson")).otherwise("Cause"),
    )
    run(origin)
    assert origin.cli("export-model", "s", file).status == 2
    file.unlink()
    assert "stay behind: consented" in origin.cli("export-model", "s", file).out
    text = text_of(file)
    assert not re.search(r'MAIN-|Wilson|\.csv|"[0-9a-f]{64}"', text)
    assert str(tmp_path) not in text
    assert "age >= 18" in text
    # Each column's median is one patient's value, and no patient has many of those.
    for row in pl.read_csv(origin.root / "main_texture.csv").drop("ID").rows():
        assert sum(repr(value) in text for value in row) <= 3


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            "horizons: 2 years\nlearners: svm\nparameters: {svm: {kernel: rbf}}\ntuning: {folds: 2}",
            "training rows",
        ),
        (FOREST.replace("5", "5, min_leaf_rows: 1"), "hold a single training patient"),
    ],
    ids=["support vectors", "lone leaves"],
)
def test_rows_in_disguise_are_not_exported(tmp_path, more, message):
    with pytest.raises(AssertionError, match=message):
        exported(tmp_path, more)
    assert not (tmp_path / "s.hccmodel").exists()


def test_record_numbers_are_not_exported(project):
    table = add_hospital(project)
    lesions = pl.read_csv(table).join(pl.DataFrame({"Lesion": [1, 2]}), how="cross")
    lesions.with_columns(Cause="record of " + pl.col("ID")).write_csv(table)
    edit(project.root / "cohorts/main.yaml", "    variables", "    lesion: Lesion\n    variables")
    project.write("studies/s.yaml", STUDY + "unit: lesion")
    run(project)
    assert '60 categories of "cause"' in project.cli("export-model", "s", project.root / "file").err


def test_a_workspace_without_the_training_cohort_works(project, files):
    file = files[""][1]
    add_hospital(project, "main", 30, seed=1)
    edit(project.root / "cohorts/main.yaml", "recurrence:", "relapse:")
    assert "needs sex" in project.cli("import-model", file, "--as", "theirs").out
    edit(project.root / "studies/theirs.yaml", "recurrence", "relapse")
    scored = project.cli("score", "theirs", "main")
    assert scored.status == 0, scored.err
    assert re.search(r"external +c_index", scored.out)
    page = project.root / "reports/theirs/main/index.html"
    assert "To vouch for that" in scored.out
    assert "To vouch for that" in page.read_text()
    assert project.rows(IN_SAMPLE, "main") == [(None,)]

    edit(project.root / "studies/theirs.yaml", "external: []", "external: main")
    for command in (
        ["run", "main"],
        ["forget", "main", "MAIN-001", "--yes"],
        ["gc", "--older-than", 0, "--yes"],
        ["run", "main"],
        ["verify"],
        ["lineage", "theirs", "main", "MAIN-002"],
    ):
        done = project.cli(*command)
        assert done.status == 0, done.err
    assert project.cli("retrain", "theirs").status == 2
    assert not re.search("stale|failed|not run", project.cli("status").out)
    assert project.rows(IN_SAMPLE, "main") == [(False,)]
    assert "To vouch for that" not in page.read_text()
    assert "was imported" in project.cli("reproduce", project.one("select model_id from models")).err
    edit(project.root / "studies/theirs.yaml", "external: main", "horizons: 1 year")
    assert "no effect on an imported model" in project.cli("status").err


def test_training_patients_are_recognised_elsewhere(project, files):
    origin, file = files[""]
    project.cli("import-model", file)
    for name in ("main.csv", "main_texture.csv", "cohorts/main.yaml"):
        shutil.copy(origin.root / name, project.root / name)
    score(project, "main")
    assert project.rows(IN_SAMPLE, "main") == [(True,)]
    for table in ("main.csv", "main_texture.csv"):
        change(project.root / table, ID=pl.col("ID") + " anew")
    score(project, "main")
    assert project.rows(IN_SAMPLE, "main") == [(True,)]
    assert project.one("select count(*) from metrics where estimate = 'external'") == 0


def test_an_own_study_is_not_replaced_but_an_imported_one_is(project, files):
    origin, file = files[""]
    assert "its own study" in origin.cli("import-model", file).err
    for one in (file, files[TREES][1], file):
        assert project.cli("import-model", one).status == 0
    assert project.rows("select learner, is_current from models") == [
        ("cox", True),
        *[("lightgbm", False)] * 2,
    ]


RECORD = ("models", 0, "record")
SCORER = (*RECORD, "pipeline", "predictor", "scorers", 0)
TREE = (*SCORER, "forest", "trees", 0)
DEFINITION = (*RECORD, "features", "texture", "definition")
SEGMENTER = {"weights": "0" * 64, "smallest_lesion_ml": 0, "phase": []}


@pytest.mark.parametrize(
    ("more", "place", "value", "message"),
    [
        ("", ("format",), 2, "Upgrade"),
        ("", ("study",), "../../outside", "cannot be called"),
        ("", (*RECORD, "origin"), None, "damaged"),
        ("", (*RECORD, "study", "train_on"), "main", "damaged"),
        ("", (*RECORD, "study", "include"), {"a": "true); select (1"}, "one expression"),
        ("", (*RECORD, "study", "include"), {"a": "exists (from 'main.csv')"}, "one expression"),
        ("", (*RECORD, "origin", "summary", "distributions"), {}, "do not fit"),
        ("", (*RECORD, "origin", "marks", "bits"), "", "not a whole file"),
        ("", (*SCORER, "coefficients"), [1.0], "damaged"),
        ("", (*SCORER, "coefficients"), {"a": 1}, "other than numbers"),
        ("", ("models", 0, "aggregates", "metrics", 0, "n"), "many", "metrics are damaged"),
        ("", DEFINITION, {"extractor": "json:loads"}, "needs the plug-in"),
        ("", DEFINITION, {"extractor": "radiomics", "params": "main.csv"}, "damaged"),
        ("", DEFINITION, {"extractor": "radiomics", "params": {"setting": {"\x1b[2J": 1}}}, "unknown key"),
        ("", DEFINITION, {"extractor": "zot", "segmenters": {"../x": SEGMENTER}}, "cannot be called"),
        ("", DEFINITION, {"extractor": "radiomics", "segmenters": {"x": SEGMENTER}}, "not a whole file"),
        (FOREST, (*TREE, "feature", 0), 10**6, "column that the model lacks"),
        (FOREST, (*TREE, "child", 0), 10**6, "end in a leaf"),
        (FOREST, (*TREE, "child", 0), 0, "end in a leaf"),
        (FOREST, (*TREE, "child", -1), -5, "end in a leaf"),
        (FOREST, (*TREE, "threshold"), [0.0], "differ in length"),
        (TREES, (*SCORER, "left", 0), 0, "end in a leaf"),
        (TREES, (*SCORER, "roots", 0), -1, "end in a leaf"),
        (TREES, (*SCORER, "roots", 0), 10**30, "other than numbers"),
    ],
    ids=lambda given: str(given[-1]) if isinstance(given, tuple) else "",
)
def test_an_altered_file_is_refused_and_leaves_nothing(project, files, more, place, value, message):
    contents = json.loads(text_of(files[more][1]))
    reduce(getitem, place[:-1], contents)[place[-1]] = value
    with zipfile.ZipFile(project.root / "altered", "w") as archive:
        archive.writestr("model.json", json.dumps(contents))
    refused = project.cli("import-model", project.root / "altered")
    assert refused.status == 2
    assert message in refused.err
    assert "\x1b" not in refused.err
    assert not [*project.root.glob("studies/*"), *project.root.glob("store/blobs/*/*")]


def test_only_the_archives_known_members_are_read(project, files, monkeypatch):
    file, other = files[""][1], project.root / "other"
    for content in (
        b"",
        b"ID,Age\n",
        file.read_bytes()[:-40],
        file.read_bytes().replace(b"model.json", b"model.pick"),
    ):
        other.write_bytes(content)
        assert "not a whole file" in project.cli("import-model", other).err
    assert project.cli("import-model", project.root / "absent").status == 2
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("model.json", text_of(file))
        archive.writestr("../studies/planted.yaml", STUDY)
    with monkeypatch.context() as smaller:
        smaller.setattr(model_file, "MOST_JSON_BYTES", 1000)
        assert "over the limit" in project.cli("import-model", other).err
    assert project.cli("import-model", other).status == 0
    assert not list(project.root.parent.rglob("planted*"))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"backbone": "timm/resnet18.a1_in1k"}, {"backbone": "timm/resnet18.a1_in1k"}),
        ({"backbone": "stranger/network", "size": 64}, {"size": 64, "weights": "backbones/deep"}),
        ({"weights": "/data/networks/ours"}, {"weights": "backbones/deep"}),
    ],
)
def test_a_file_names_no_folder_and_no_strangers_download(params, expected):
    assert with_portable_backbone("deep", {"extractor": "cnn", "params": params})["params"] == expected
