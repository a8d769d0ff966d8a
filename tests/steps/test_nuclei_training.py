import numpy as np
import pytest
import shapely
from PIL import Image

from hccdata.cli import running
from hccdata.errors import DataError, DefinitionError
from hccdata.ingest.slides.labelled_tiles import tiles_in
from hccdata.segmentation.nuclei.network import stored_network
from hccdata.steps import graph
from hccdata.steps.roi_features import RoiFeatures
from hccdata.workspace.feature_set import FeatureSet
from tests.ingest.slide_files import feature, write_geojson
from tests.segmentation.nuclei.tissue import restained, tissue

TINY = "network: {channels: [8, 8, 8, 2, 2], patch: [32, 32], learning_rate: 0.02, steps: %d}\n"
VERSION = "select distinct feature_version from features.cells"


@pytest.fixture
def train(project, monkeypatch):
    """The command, on tiles labelled in each of three ways, with a tiny network and without Dagster."""
    project.write("hccdata.yaml", "workers: 1")
    folder = project.root / "my tiles"
    for seed, name in enumerate(["P1/a", "P1/b", "c", "d"]):
        rgb, labels = tissue(seed, side=200)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(folder / f"{name}.png")
        if name == "c":
            points = (np.argwhere(labels == label)[:, ::-1] + 0.5 for label in range(1, labels.max() + 1))
            hulls = (shapely.MultiPoint(one).convex_hull.buffer(0.3) for one in points)
            write_geojson(folder / "c.geojson", *(feature(hull, "Nucleus") for hull in hulls))
        else:
            Image.fromarray(labels > 0 if name == "d" else labels.astype(np.uint16)).save(
                folder / f"{name}_mask.png"
            )

    def run(workspace, cohort, *_):
        project.write("segmenters/nuclei.yaml", "kind: nuclei\ntrain_on: nuclei_tiles\n" + TINY % 120)
        project.run(cohort)
        return 0

    monkeypatch.setattr(running, "run", run)
    return lambda *more: project.cli("train-nuclei", folder, "--microns-per-pixel", 0.25, *more)


def test_a_trained_network_finds_nuclei_and_its_weights_version_the_features(project, train):
    finished = train()
    assert finished.status == 0, finished.err
    assert "network" in finished.out
    assert project.one("select count(*) from segmenter_patients") == 3
    assert project.one("select min(aji) from nuclei_accuracy where method = 'network'") > 0.75

    Image.fromarray(restained(9)).save(project.root / "new.png")
    project.write("slides.csv", "patient_id,slide,microns_per_pixel\nP9,new.png,0.25")
    project.write("cohorts/main.yaml", "slides: slides.csv")
    project.write("features/cells.yaml", "extractor: nuclei\nparams: {segmenter: nuclei}")
    project.run()
    assert project.one("select count(*) from features.cells") == tissue(9)[1].max()
    first = project.one(VERSION)
    recorded = RoiFeatures("cells").build(project.context(), "main").feature_version.definition

    assert project.cli("weights", "nuclei", project.root / "kept").status == 0
    network = stored_network(project.root / "kept/weights.safetensors")
    for level in (0, 255):
        assert not network.segment(np.full((90, 3 + level, 3), level, np.uint8), 0.25).any()
    project.write("segmenters/nuclei.yaml", "kind: nuclei\ntrain_on: nuclei_tiles\n" + TINY % 100)
    project.run()
    assert project.one(VERSION) != first
    old = RoiFeatures("cells").as_recorded(project.context(), "main", FeatureSet(**recorded), first, None)
    assert old.feature_version == first

    project.write("segmenters/copy.yaml", "kind: nuclei\nweights: kept")
    project.write("features/cells.yaml", "extractor: nuclei\nparams: {segmenter: copy}")
    assert project.run(features=["cells"])["features/cells"].computed == 0
    assert project.one(VERSION) == first


def test_the_command_writes_definitions_once_and_overwrites_nobody_elses(project, train, monkeypatch):
    monkeypatch.setattr(running, "run", lambda *_: 0)
    assert train().status == 0
    assert (
        graph.plan(project.context().workspace, "nuclei_tiles", [], [])[-1].steps[-1].key
        == "segmenters/nuclei"
    )
    assert project.context().workspace.segmenter("nuclei").split.test == 0
    edited = project.write("segmenters/nuclei.yaml", "kind: nuclei\ntrain_on: nuclei_tiles\n" + TINY % 7)
    assert train().status == 0
    assert "steps: 7" in edited.read_text()
    project.write("manifests/other_tiles.csv", "mine")
    assert "manifests/other_tiles.csv exists" in train("--name", "other").err
    assert "cannot name" in train("--name", "../up").err
    assert "is not within" in train("--microns-per-pixel", 40).err


def test_labels_without_nuclei_or_of_another_size_are_refused(project, train):
    folder = project.root / "my tiles"
    write_geojson(folder / "c.geojson")
    for mask in folder.rglob("*_mask.png"):
        Image.new("L", (200, 200)).save(mask)
    assert "there is no nucleus in these labels" in train().err
    Image.new("L", (200, 90)).save(folder / "d_mask.png")
    assert "d_mask.png: the mask has 200 x 90 pixels" in train().err


def test_an_unknown_segmenter_is_named(project):
    Image.fromarray(tissue()[0]).save(project.root / "a.png")
    project.write("slides.csv", "patient_id,slide,microns_per_pixel\nP1,a.png,0.25")
    project.write("cohorts/main.yaml", "slides: slides.csv")
    project.write("features/cells.yaml", "extractor: nuclei\nparams: {segmenter: importd}")
    with pytest.raises(DefinitionError, match='Did you mean "imported"'):
        project.run()


def test_tiles_are_paired_in_the_usual_layouts(tmp_path):
    pairs = [
        ("a", "a.TIF", "a-Labels.ome.tif"),
        ("b.1", "images/b.1.png", "masks/b.1.png"),
        ("P1", "P1/c.jpg", "P1/c.geojson.gz"),
    ]
    for name in [name for _, *names in pairs for name in names] + ["._a.TIF", "notes.txt", ".cache/e.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert set(tiles_in(tmp_path)) == {
        (patient, tmp_path / one, tmp_path / other) for patient, one, other in pairs
    }
    (tmp_path / "d.png").touch()
    with pytest.raises(DataError, match=r"but found d\.png"):
        tiles_in(tmp_path)
