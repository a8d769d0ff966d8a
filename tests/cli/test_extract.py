import io
import json
import tarfile

import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk

from tests.features.radiomics.oracle import disagreements, pyradiomics
from tests.support import DATA, GRID, ball, needs_data, write_image

INTENSITIES = np.random.default_rng(0).normal(100, 60, GRID.shape).astype(np.int16)
# As pyradiomics' example files are written: Python's booleans, blank values, comments.
PARAMS = """
imageType:
  Original: {}
  LoG:
    sigma: [1, 2.0]
featureClass:
  shape:
  firstorder: []
  glcm:  # SumAverage is left out
    - 'Autocorrelation'
    - 'JointAverage'
setting:
  normalize: True
  normalizeScale: 100
  interpolator: 'sitkBSpline'
  resampledPixelSpacing: [2, 2, 2]
  weightingNorm:
  binWidth: 5
  voxelArrayShift: 300
  label: 1
voxelSetting:
  kernelRadius: 2
"""


@pytest.fixture
def files(project):
    labels = ball(5) + ball(3)
    return write_image(project.root / "scan.nii.gz", INTENSITIES), write_image(
        project.root / "mask.nrrd", labels
    )


def features_in(row):
    return {name: value for name, value in row.items() if name.startswith(("original", "log"))}


def test_one_image_gives_pyradiomics_columns_and_values(project, files):
    params = project.write("params.yaml", PARAMS)
    done = project.cli("extract", *files, "--param", params)
    [row] = pl.read_csv(io.StringIO(done.out)).to_dicts()
    assert (done.status, done.err, row["Mask"]) == (0, "", str(files[1]))
    assert {"log-sigma-1-mm-3D_firstorder_Mean", "log-sigma-2-0-mm-3D_firstorder_Mean"} <= row.keys()
    assert not disagreements(features_in(row), pyradiomics(*map(str, files), str(params)))


def test_a_batch_keeps_its_columns_and_its_failed_rows(project, files):
    batch = project.write(
        "lists/batch.csv",
        """\
        ID;image;MASK;Label
        007;..\\scan.nii.gz;../mask.nrrd;2,0
        =1+1;../scan.nii.gz;../mask.nrrd;
        lost;../gone.nii.gz;../mask.nrrd;1
        blank;../scan.nii.gz;;1
        """,
    )
    done = project.cli("extract", batch, "-o", project.root / "out.csv", "-j", 1, "-s", "binWidth:5000")
    table = pl.read_csv(project.root / "out.csv", schema_overrides={"ID": pl.String})
    means = [INTENSITIES[ball(5) + ball(3) == label].mean() for label in (2, 1)]
    assert (done.status, table["ID"].to_list()) == (1, ["007", "'=1+1", "lost", "blank"])
    assert table["original_firstorder_Mean"].to_list() == pytest.approx([*means, None, None])
    assert "row 4: " in done.err and "gone.nii.gz: there is no such file" in done.err
    assert 'row 5: the cell under "Mask" is empty' in done.err
    assert "row 2: binWidth 5000 leaves one or two grey levels" in done.err


def test_an_unsuitable_bin_width_is_reported_with_one_that_suits(project, files):
    unit = write_image(project.root / "unit.nii.gz", np.abs(INTENSITIES) / 400)
    done = project.cli("extract", unit, files[1], "--format", "json")
    assert done.status == 0 and json.loads(done.out)[0]["original_firstorder_Uniformity"] == 1
    width = done.err.split("about ")[1].split()[0]
    again = project.cli("extract", unit, files[1], "--format", "json", "--setting", f"binWidth:{width}")
    assert again.err == "" and json.loads(again.out)[0]["original_firstorder_Entropy"] > 4


def test_a_picture_and_a_mask_of_255(project):
    picture, inside = np.abs(INTENSITIES[5]).astype(np.uint8), ball()[5]
    paths = [project.root / name for name in ("picture.png", "mask.png")]
    for path, pixels in zip(paths, (picture, inside * 255), strict=True):
        sitk.WriteImage(sitk.GetImageFromArray(pixels), path)
    [row] = json.loads(project.cli("extract", *paths, "-f", "json").out)
    assert row["original_shape2D_PixelSurface"] == inside.sum()
    assert row["original_firstorder_Mean"] == pytest.approx(picture[inside > 0].mean())


def test_a_channel_of_a_layered_mask(project, files):
    layers = sitk.Compose([GRID.image_of(ball(radius)) for radius in (5, 3)])
    sitk.WriteImage(layers, project.root / "layers.seg.nrrd")
    done = project.cli(
        "extract", files[0], project.root / "layers.seg.nrrd", "-s", "label_channel:1", "-f", "json"
    )
    assert json.loads(done.out)[0]["original_shape_VoxelVolume"] == pytest.approx(
        ball(3).sum() * GRID.voxel_mm3
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{image}"], "name its mask too"),
        (["{image}", "{mask}", "-l", "7"], "mask.nrrd: the mask has no label 7, only 1, 2"),
        (["{image}", "{mask}", "-s", "binwidth:5"], 'Did you mean "binWidth"'),
        (["{image}", "{mask}", "-s", "binWidth"], "write NAME:VALUE"),
        (["{image}", "{mask}", "-s", "resampledPixelSpacing:1,1"], "a volume needs three"),
        (["{image}", "{mask}", "-s", "resampledPixelSpacing:0.001,0.001,0.001"], "over the limit"),
        (["{image}", "{mask}", "-o", "{mask}"], "would be overwritten"),
        (["{image}", "{mask}", "-o", "{mask}.d/out.csv"], "cannot be written"),
    ],
)
def test_a_wrong_call_is_explained(project, files, arguments, message):
    done = project.cli("extract", *(one.format(image=files[0], mask=files[1]) for one in arguments))
    assert (done.status, done.out) == (2, "") and message in done.err


@needs_data
def test_a_dicom_series_with_its_structure_set(project):
    folder = DATA / "dicom" / "rtstruct_sts002"
    with tarfile.open(folder / "STS_002_dicom.tar.xz") as archive:
        archive.extractall(project.root, [one for one in archive if "/CT/" in one.name], filter="data")
    [series], [structures] = project.root.glob("**/CT/image"), project.root.glob("**/CT/mask/*.dcm")
    means = [
        json.loads(project.cli("extract", series, mask, "-f", "json").out)[0]["original_firstorder_Mean"]
        for mask in (structures, folder / "CT_mask.nii.gz")
    ]
    assert means[0] == pytest.approx(means[1], rel=0.01)
