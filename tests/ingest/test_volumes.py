import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.volume import Volume
from hccdata.ingest.label_maps import read_label
from hccdata.ingest.volumes import read_volume
from tests.support import GRID, ball, write_image

VOXELS = np.random.default_rng(0).normal(0, 300, GRID.shape)
OBLIQUE = nibabel.affines.from_matvec(
    Rotation.from_rotvec([0.2, 0.1, 3]).as_matrix() * [0.7, 0.7, 3], [5, -9, 40]
)


def saved(path, sform=OBLIQUE, codes=(0, 2), kind=nibabel.Nifti1Image, **fields):
    image = kind(VOXELS.T, OBLIQUE)
    image.set_qform(OBLIQUE, codes[0])
    image.set_sform(sform, codes[1])
    for name, value in fields.items():
        image.header[name] = value
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("stored_as", ["<i2", ">i2", "<f4", ">f8", "u1"])
def test_nifti_voxels_equal_those_of_itk(tmp_path, name, stored_as):
    header = nibabel.Nifti1Header(endianness=">" if ">" in stored_as else "<")
    header.set_data_dtype(stored_as)
    nibabel.save(nibabel.Nifti1Image(VOXELS.T, np.diag([-1, 2, 3, 1]), header), tmp_path / name)
    ours, theirs = read_volume(tmp_path / name).array, sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / name))
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = write_image(tmp_path / name, VOXELS)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DataError, match="copy it again"):
        read_volume(path)


def test_a_damaged_gzip_is_refused(tmp_path):
    path = write_image(tmp_path / "a.nii.gz", VOXELS)
    path.write_bytes(path.read_bytes()[:9000] + b"\0" * 4 + path.read_bytes()[9004:])
    with pytest.raises(DataError, match="copy it again"):
        read_volume(path)


@pytest.mark.parametrize("codes", [(0, 0), (0, 2), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)])
@pytest.mark.parametrize("units", [0, 1, 10])
def test_nifti_lies_where_itk_puts_it(tmp_path, codes, units):
    path = saved(tmp_path / "a.nii", OBLIQUE + np.eye(4, k=3) * 20, codes, xyzt_units=units)
    assert read_volume(path).grid.matches(Grid.of(sitk.ReadImage(path)))


@pytest.mark.parametrize(
    "variant",
    [{"kind": nibabel.Nifti2Image}, {"sform": OBLIQUE.round(3)}],
    ids=["NIfTI-2", "rounded directions"],
)
def test_nifti_that_itk_refuses_equals_the_clean_file(tmp_path, variant):
    clean, odd = (
        read_volume(saved(tmp_path / "a.nii")),
        read_volume(saved(tmp_path / "Müller肝.nii.gz", **variant)),
    )
    assert odd.grid.matches(clean.grid)
    np.testing.assert_array_equal(odd.array, clean.array)


def test_a_rounded_quaternion_is_read(tmp_path):
    half_turn = {"quatern_b": 0, "quatern_c": 0, "quatern_d": 1.0000003}
    path = saved(tmp_path / "a.nii", codes=(1, 0))
    header = nibabel.load(path).header
    for name, value in half_turn.items():
        header[name] = value
    header["vox_offset"] = 352
    path.write_bytes(header.binaryblock + path.read_bytes()[348:])
    assert read_volume(path).grid.direction == pytest.approx(GRID.direction)


def test_two_voxel_sizes_are_refused(tmp_path):
    with pytest.raises(DataError, match=r"1 × 1 × 1 \(pixdim\) and 0.7 × 0.7 × 3 \(sform\)"):
        read_volume(saved(tmp_path / "a.nii", pixdim=1))


def test_a_tilted_volume_is_refused_in_any_format(tmp_path):
    tilt = np.eye(4)
    tilt[1:3, 2] = np.sin(0.2), np.cos(0.2)
    grid = Grid(GRID.size, GRID.spacing, direction=tuple(tilt[:3, :3].ravel()))
    nifti = saved(tmp_path / "a.nii", tilt * [0.7, 0.7, 3, 1], codes=(1, 1))
    for path in (nifti, write_image(tmp_path / "a.nrrd", VOXELS, grid)):
        with pytest.raises(DataError, match=r"sheared by 11\.5°"):
            read_volume(path)


@pytest.mark.parametrize("label", [None, 2])
def test_labels_with_rounding_errors_are_whole(label):
    noisy = (2 * ball() + VOXELS * 1e-8).astype(np.float32)
    np.testing.assert_array_equal(read_label(Volume(noisy, GRID), label).to_array(), ball())


@pytest.mark.parametrize("label", [None, 1])
def test_a_probability_map_is_refused(label):
    with pytest.raises(DataError, match="holds fractions"):
        read_label(Volume(ball() * (VOXELS / 300).clip(0, 1), GRID), label)
