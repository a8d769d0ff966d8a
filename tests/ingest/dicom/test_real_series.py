import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from hccdata.imaging.volume import Volume
from tests.ingest.dicom_files import surveyed, unpacked
from tests.support import needs_data

pytestmark = needs_data


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    return unpacked("dicom2nifti.tar.xz", tmp_path_factory.mktemp("vendors"))


def assert_same(folder, image):
    [volume] = surveyed(folder).volumes
    ours, theirs = volume.source.read().canonical(), Volume.of(image).canonical()
    assert ours.grid.matches(theirs.grid)
    np.testing.assert_array_equal(ours.array, theirs.array)


@pytest.mark.parametrize("vendor", ["ge", "generic", "hitachi", "philips", "siemens"])
def test_series_equal_those_of_itk(vendors, vendor):
    folder = vendors / vendor / "anatomical/001"
    assert_same(folder, sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))


@pytest.mark.parametrize("vendor", ["philips_enhanced", "siemens_multiframe"])
def test_multi_frame_files_equal_those_of_highdicom(vendors, vendor):
    import highdicom

    [file] = (vendors / vendor / "anatomical/001").iterdir()
    dataset = pydicom.dcmread(file)
    dataset.FrameOfReferenceUID = "2.25.1"  # Anonymising removed it, and highdicom insists on one.
    theirs = highdicom.Image.from_dataset(dataset).get_volume(apply_real_world_transform=False)
    [volume] = surveyed(file).volumes
    ours = volume.source.read()
    indices = np.indices(theirs.shape).reshape(3, -1).T[::97]
    x, y, z = ours.grid.to_indices(theirs.map_indices_to_reference(indices)).T
    assert np.abs([x - x.round(), y - y.round(), z - z.round()]).max() < 0.01
    found = ours.array[tuple(np.rint([z, y, x]).astype(int))]
    np.testing.assert_allclose(found, theirs.array[tuple(indices.T)], rtol=1e-6)


@pytest.mark.parametrize("compression", ["j2k", "jpeg", "jpegls", "rle"])
def test_compressed_series_equal_the_expected_nifti(vendors, compression):
    folder = vendors / f"generic/compressed_{compression}"
    assert_same(folder / "001", sitk.ReadImage(folder / "001_ground_truth.nii.gz"))


def test_a_rescale_is_applied_once_to_lossless_jpeg(vendors, tmp_path):
    folder = vendors / "generic/compressed_jpeg"
    for file in (folder / "001").iterdir():
        dataset = pydicom.dcmread(file)
        dataset.RescaleSlope, dataset.RescaleIntercept = 2, -1000
        dataset.save_as(tmp_path / file.name)
    assert_same(
        tmp_path, sitk.Cast(sitk.ReadImage(folder / "001_ground_truth.nii.gz"), sitk.sitkInt32) * 2 - 1000
    )


@pytest.mark.parametrize(
    ("folder", "kind", "reason"),
    [
        ("gantrytilting/001", "refused", "sheared by 14.0°, as by a gantry tilt"),
        ("sliceincrement/001", "refused", "5 mm apart, but 10 mm"),
        ("sliceincrement/002", "refused", "a slice is missing"),
        ("sliceorientation/001", "refused", "differ in orientation"),
        ("notavolume/001", "skipped", "not a volume"),
    ],
)
def test_irregular_series_are_named(vendors, folder, kind, reason):
    found = surveyed(vendors / "failing" / folder)
    [notice] = found.notices
    assert (found.volumes, notice.kind, notice.source) == ([], kind, vendors / "failing" / folder)
    assert reason in notice.message


def test_two_phases_that_share_a_series_are_split_and_named_by_a_rule(project):
    unpacked("HCC_007_dicom_slab.tar.xz", project.root / "pacs")
    query = "select series_number, part, phase, size_z, manufacturer from images order by all"
    project.write("cohorts/main.yaml", "dicom: [pacs]")
    project.run()
    assert project.rows(query) == [
        ("2", None, "unenhanced", 2, None),
        ("4", 1, None, 11, None),
        ("4", 2, None, 11, None),
    ]
    assert project.rows("select kind, count(*) from notices group by 1") == [("unknown phase", 2)]

    project.write(
        "cohorts/main.yaml", "dicom: [pacs]\nphases: {description: 3 phase, phase: [arterial, portal]}"
    )
    project.run()
    for phase, prefix in (("arterial", "1-"), ("portal", "2-")):
        files = project.one("select files from images where phase = ?", phase)
        assert [file.rpartition("/")[2][:2] for file in files] == [prefix] * 11
    assert project.sql("from notices").is_empty()
