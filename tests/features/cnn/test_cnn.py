import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import huggingface_hub
import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk
import timm
import torch
from safetensors.torch import load_file, save_file
from scipy.ndimage import gaussian_filter

from hccdata.features.cnn.extractor import Params
from hccdata.features.cnn.slices import pictures_of
from hccdata.features.extractor import Scan
from hccdata.ingest.label_maps import read_label
from hccdata.ingest.volumes import read_volume
from tests.support import DATA, GRID, ball, needs_data, pretrained, write_image

PHASES = ("arterial", "venous", "delayed")
RESNET = "timm/resnet18.a1_in1k"


def save_network(folder, seed=0):
    """A tiny network with random weights, as timm's pages give one."""
    torch.manual_seed(seed)
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)


def define(project, regions="whole_liver", name="deep", **params):
    params = {"weights": "network", "slices": 3, "size": 32} | params
    project.write(
        f"features/{name}.yaml", json.dumps({"extractor": "cnn", "regions": regions, "params": params})
    )


def embeddings(project, name="deep"):
    return np.array(project.sql(f"from features.{name} order by patient_id")["embedding"].to_list())


@pytest.fixture
def livers(project):
    """Nine patients in three phases, with a liver drawn on one phase and no lesion. P8 is P0 with a little noise."""
    save_network(project.root / "network")
    write_image(project.root / "liver.nii.gz", ball(5))
    rows = []
    for number in range(9):
        random = np.random.default_rng(number % 8)
        for phase in PHASES:
            scan = gaussian_filter(random.normal(100, 200, GRID.shape), 1 + number % 8 / 4)
            noise = np.random.default_rng(number).normal(0, 0.05, GRID.shape)
            write_image(project.root / f"P{number}_{phase}.nii.gz", scan + noise)
            rows.append(
                (f"P{number}", f"P{number}_{phase}.nii.gz", phase, "liver.nii.gz" * (phase == "venous"))
            )
    manifest = pl.DataFrame(rows, ["patient_id", "image", "phase", "liver_mask"], orient="row")
    manifest.write_csv(project.root / "images.csv")
    project.write("cohorts/main.yaml", "images: images.csv")
    define(project, phases=["arterial", "portal", "delayed"])
    return manifest


def test_three_phases_give_one_row_with_all_their_files_in_its_lineage(project, livers):
    assert project.run()["features/deep"].computed == 9
    assert project.rows("select distinct phase, region from features.deep") == [
        ("arterial+portal+delayed", "whole_liver")
    ]
    context = project.context()
    inputs = context.store.read(context.store.current("main", "features", "deep"), "feature_inputs")
    assert inputs.filter(patient_id="P3").height == 4


def test_values_do_not_change_with_the_batch_the_workers_or_the_files_orientation(project, livers):
    project.run()
    first = embeddings(project)
    for file in project.root.glob("*.nii.gz"):
        sitk.WriteImage(
            sitk.DICOMOrient(sitk.ReadImage(file), "SRA" if "arterial" in file.name else "AIL"), file
        )
    define(project, phases=["arterial", "portal", "delayed"], batch_size=5)
    project.write("hccdata.yaml", "workers: 2")
    assert project.cli("run", "main").status == 0
    assert project.rows(
        "select count(distinct feature_version), sum(computed) from snapshots where name = 'deep'"
    ) == [(1, 18)]
    np.testing.assert_allclose(embeddings(project), first, atol=1e-4 * first.max())


def test_the_version_follows_the_weights_and_not_their_place(project, livers):
    project.run()
    shutil.move(project.root / "network", project.root / "elsewhere")
    define(project, phases=["arterial", "portal", "delayed"], weights="elsewhere")
    assert project.run()["features/deep"].computed == 0
    before = embeddings(project)
    save_network(project.root / "elsewhere", seed=1)
    assert project.run()["features/deep"].computed == 9
    assert not np.allclose(embeddings(project), before)


def test_a_missing_phase_is_noticed_and_a_broken_scan_fails_alone(project, livers):
    livers.remove(patient_id="P1", phase="delayed").write_csv(project.root / "images.csv")
    write_image(project.root / "P2_arterial.nii.gz", np.zeros(GRID.shape))
    result = project.run()["features/deep"]
    assert (result.computed, result.failed) == (7, 1)
    assert project.rows("select patient_id, message from notices") == [
        (
            "P1",
            "deep, its examination has no delayed scans. It needs one of each, with one date, and the patient has "
            "arterial, venous (no date).",
        )
    ]
    assert project.one("select patient_id from failures") == "P2"
    kept = embeddings(project)
    assert np.allclose(kept[0], kept[-1], atol=0.02 * kept.max())
    define(project, phases=["arterial", "hepatobiliary"])
    assert "hepatobiliary" in project.run()["features/deep"].not_applicable


def test_any_region_of_a_single_phase_and_one_without_voxels_is_null(project):
    project.add_cohort(patients=2)
    save_network(project.root / "network")
    define(project, ["tumor", "shell_3mm", "whole_liver", "whole_image"])
    project.run()
    found = project.rows("select region, count(embedding) from features.deep group by all order by all")
    assert found == [("shell_3mm", 2), ("tumor", 2), ("whole_image", 2), ("whole_liver", 0)]


def test_similar_patients_in_every_client(project, livers):
    project.write("cohorts/again.yaml", "from: main")
    project.run("again")
    project.run()
    query = "from similar_patients('deep', 'main', 'P0')"
    found = project.sql(query)
    assert found.height == 16 and set(found["patient_id"][:2]) == {"P8", "main/P8"}
    unit = (vectors := embeddings(project)[:9]) / np.linalg.norm(vectors, axis=1, keepdims=True)
    own = found.filter(cohort="main").sort("patient_id")
    np.testing.assert_allclose(own["similarity"], unit[1:] @ unit[0], atol=1e-5)
    if (oldest := Path(sys.prefix) / "duckdb1").is_dir():
        script = (
            f"import duckdb; print(len(duckdb.connect('hcc.duckdb', True).execute({query!r}).fetchall()))"
        )
        printed = subprocess.check_output(
            [sys.executable, "-c", script], cwd=project.root, env={"PYTHONPATH": str(oldest)}
        )
        assert int(printed) == 16


def test_weights_that_cannot_be_had_are_an_error_and_status_downloads_nothing(project, livers, monkeypatch):
    calls = []

    def offline(*arguments):
        calls.append(arguments)
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    define(project, weights=None, backbone="timm/none.such")
    finished = project.cli("run", "main")
    assert finished.status == 1 and "weights: FOLDER" in finished.err and "Traceback" not in finished.err
    project.cli("status")
    assert len(calls) == 1
    for params, words in [
        ({"weights": "absent"}, "no absent/config.json"),
        ({"weights": None, "backbone": "/a/b"}, "A folder goes"),
    ]:
        define(project, **params)
        finished = project.cli("run", "main")
        assert finished.status == 2 and words in finished.err


def test_a_file_that_lacks_a_layer_never_leaves_it_random(project, livers):
    file = project.root / "network/model.safetensors"
    save_file(
        {name: value for name, value in load_file(file).items() if name != "layer1.0.conv1.weight"}, file
    )
    assert project.run()["features/deep"].failed == 9
    assert "not hold a whole timm network" in project.one("select distinct message from failures")


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"phases": ["portal", "venous"]}, "one phase twice"),
        ({"phases": ["a", "b", "c", "d"]}, "phases"),
        ({"microns_per_pixel": 1}, "no effect on scans"),
        ({"window": [200, -50]}, "lowest and the highest"),
        ({"window": [0, 9], "percentiles": [5, 95]}, "Keep one"),
        ({"percentiles": [1, 101]}, "lower and the upper"),
    ],
)
def test_parameters_that_make_no_sense(project, livers, params, words):
    define(project, **params)
    finished = project.cli("run", "main")
    assert finished.status == 2 and words in finished.err


def test_version_1_of_the_algorithm(project, livers):
    """If this fails, raise `Cnn.algorithm_version`."""
    pretrained(RESNET)
    define(project, phases=["arterial", "portal", "delayed"], weights=None, backbone=RESNET, size=64)
    project.run()
    assert embeddings(project)[:3].sum(axis=1) == pytest.approx([61.872, 59.888, 59.250], rel=1e-3)


@needs_data
def test_vgg16_on_real_scans_equals_a_plain_forward_pass(project):
    folder = pretrained("timm/vgg16.tv_in1k")
    image, labels = (DATA / "liver_mr" / kind / "chaos_01.nii.gz" for kind in ("images", "labels"))
    with tarfile.open(DATA / "dicom/HCC_007_dicom_slab.tar.xz") as archive:
        archive.extractall(project.root / "pacs", filter="data")
    project.write("images.csv", f"patient_id,image,liver_mask,liver_label\nA,{image},{labels},1")
    project.write(
        "cohorts/main.yaml", "images: images.csv\ndicom: pacs\nphases: [{phase: [arterial, portal]}]"
    )
    define(project, weights=None, size=224)
    define(
        project,
        "whole_image",
        "slab",
        weights=None,
        size=224,
        slices=1,
        phases=["arterial", "portal"],
        window=[-50, 200],
    )
    project.run()
    assert embeddings(project, "slab").shape == (1, 4096) and embeddings(project, "slab").any()

    scan = Scan(read_volume(image).canonical(), read_label(read_volume(labels), 1).canonical())
    pictures = torch.from_numpy(pictures_of([scan], Params(slices=3))).permute(0, 3, 1, 2).contiguous()
    network = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
    normalise = timm.data.create_transform(**timm.data.resolve_model_data_config(network)).transforms[-1]
    with torch.inference_mode():
        expected = network(normalise(pictures)).mean(axis=0)
    np.testing.assert_allclose(embeddings(project)[0], expected, atol=1e-4)
