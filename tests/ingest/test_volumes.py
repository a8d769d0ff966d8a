import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from hccdata.errors import DataError
from hccdata.ingest.volumes import read_volume
from tests.support import GRID, write_image

VOXELS = np.random.default_rng(0).normal(0, 300, GRID.shape)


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
