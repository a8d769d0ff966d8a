import copy
import os
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid as uids
from scipy.spatial.transform import Rotation

from hccdata.errors import DataError
from hccdata.ingest.dicom import headers
from hccdata.ingest.dicom.phases import phases_named_in
from tests.ingest.dicom_files import VOXELS, instance, item, save, slices, surveyed, uid
from tests.support import GRID


def only_volume(folder):
    [volume] = surveyed(folder).volumes
    return volume.source.read()


def refusal(folder):
    found = surveyed(folder)
    assert not found.volumes
    return " ".join(notice.message for notice in found.notices if notice.kind == "refused")


def two_phases(first=None, second=None):
    series = uid()
    return (
        slices(VOXELS, SeriesInstanceUID=series, **first or {}),
        slices(VOXELS + 100, SeriesInstanceUID=series, **{"first": 11} | (second or {})),
    )


@given(seed=st.integers(0, 10**6))
def test_any_orientation_and_order_gives_the_voxels_and_grid_that_were_written(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("series")
    grid = replace(GRID, size=(16, 14, 3), direction=tuple(Rotation.random(rng=seed).as_matrix().ravel()))
    series = slices(VOXELS[:3], grid)
    for dataset, number in zip(series, np.random.default_rng(seed).permutation(3), strict=True):
        dataset.InstanceNumber = int(number)
    save(folder, series)
    volume = only_volume(folder)
    assert volume.grid.matches(grid)
    np.testing.assert_array_equal(volume.array, VOXELS[:3])


@pytest.mark.parametrize("form", ["implicit", "deflated", "rle", "jpeg_ls", "no_preamble", "long_header"])
def test_every_encoding_gives_the_same_volume(tmp_path, form):
    series = slices()
    for number, dataset in enumerate(series):
        if form in ("rle", "jpeg_ls"):
            dataset.compress(uids.RLELossless if form == "rle" else uids.JPEGLSLossless)
        elif form == "long_header":
            dataset.private_block(0x0019, "vendor", create=True).add_new(1, "OB", bytes(50_000))
        elif form == "no_preamble":
            del dataset.file_meta
            dataset.save_as(tmp_path / str(number), implicit_vr=True, little_endian=True)
        else:
            is_implicit = form == "implicit"
            syntax = uids.ImplicitVRLittleEndian if is_implicit else uids.DeflatedExplicitVRLittleEndian
            dataset.file_meta.TransferSyntaxUID = syntax
    save(tmp_path, [] if form == "no_preamble" else series)
    np.testing.assert_array_equal(only_volume(tmp_path).array, VOXELS)


def test_the_quick_reading_of_a_header_equals_the_full_one(tmp_path, monkeypatch):
    tags = {
        "SpecificCharacterSet": "GB18030",
        "SeriesDescription": "动脉期",
        "ConvolutionKernel": ["Br40", "3"],
    }
    files = list(map(str, save(tmp_path, slices(KVP=120, Manufacturer="", **tags))))
    quick = headers.read_headers(files)
    monkeypatch.setattr(headers, "_ordinary_slice", lambda *_: None)
    assert quick.equals(headers.read_headers(files))
    assert quick["SeriesDescription"][0] == "动脉期"


def test_each_slice_has_its_own_rescale(tmp_path):
    series = slices()
    series[4].RescaleSlope, series[4].RescaleIntercept = 0.5, 3
    series[5].RescaleIntercept = 32_000
    save(tmp_path, series)
    expected = VOXELS.astype(float)
    expected[5] += 1024 + 32_000
    expected[4] = (expected[4] + 1024) / 2 + 3
    np.testing.assert_array_equal(only_volume(tmp_path).array, expected)


def test_a_multi_frame_file_has_phases_and_rescales_by_frame(tmp_path):
    frames = [(one, time) for time in (2, 1) for one in slices()[::-1]]
    dataset = copy.deepcopy(frames[0][0])
    dataset.set_pixel_data(np.stack([one.pixel_array for one, _ in frames]), "MONOCHROME2", 16)
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=one.ImagePositionPatient)],
            FrameContentSequence=[item(TemporalPositionIndex=time)],
            PixelValueTransformationSequence=[item(RescaleSlope=time, RescaleIntercept=-1024 * time)],
        )
        for one, time in frames
    ]
    save(tmp_path, [dataset])
    np.testing.assert_array_equal(
        [one.source.read().array for one in surveyed(tmp_path).volumes], [VOXELS, 2 * VOXELS]
    )


@pytest.mark.parametrize(
    ("tag", "early", "late"),
    [
        ("AcquisitionNumber", 9, 10),
        ("TemporalPositionIdentifier", 1, 2),
        ("AcquisitionTime", "095959", "100030.5"),
        ("TriggerTime", 0, 30000),
        ("EchoTime", 1.2, 2.4),
        ("ImageType", ["DERIVED", "FAT"], ["DERIVED", "WATER"]),
    ],
)
def test_repeated_positions_split_by_whichever_tag_tells_them_apart(tmp_path, tag, early, late):
    first, second = two_phases({tag: early, "first": 21}, {tag: late})
    save(tmp_path, first + second[2:])
    arrays = [volume.source.read().array for volume in surveyed(tmp_path).volumes]
    np.testing.assert_array_equal(np.concatenate(arrays), np.concatenate([VOXELS, VOXELS[2:] + 100]))


@pytest.mark.parametrize(
    "order", ["one_after_the_other", "alternating", "there_and_back", "shorter", "in_slabs"]
)
def test_repeated_positions_split_by_order_alone(tmp_path, order):
    first, second = two_phases()
    kept = slice(2, 8) if order == "shorter" else slice(None)
    alternating = [one for pair in zip(first, second, strict=True) for one in pair]
    ordered = {"alternating": alternating, "there_and_back": first + second[::-1]}.get(
        order, first + second[kept]
    )
    for number, dataset in enumerate(ordered):
        dataset.InstanceNumber = number
        if order == "in_slabs":
            dataset.AcquisitionNumber = number % 10 // 5
    save(tmp_path, ordered)
    arrays = [volume.source.read().array for volume in surveyed(tmp_path).volumes]
    np.testing.assert_array_equal(np.concatenate(arrays), np.concatenate([VOXELS, VOXELS[kept] + 100]))


@pytest.mark.parametrize(("modality", "depths"), [("CT", [10, 10]), ("MR", [20])])
@pytest.mark.parametrize("acquisition", [1, 2])
def test_acquisitions_between_each_others_slices_are_phases_in_ct_only(
    tmp_path, modality, depths, acquisition
):
    between = replace(GRID, origin=(*GRID.origin[:2], GRID.origin[2] + 1))
    first, second = two_phases(
        {"AcquisitionNumber": 1, "Modality": modality},
        {"AcquisitionNumber": acquisition, "Modality": modality, "grid": between},
    )
    save(tmp_path, first + second)
    assert [len(volume.source.files) for volume in surveyed(tmp_path).volumes] == depths


def test_phases_that_cannot_be_told_apart_are_refused(tmp_path):
    first, second = two_phases(second={"first": 1})
    save(tmp_path / "same_numbers", first + second)
    assert "tell them apart" in refusal(tmp_path / "same_numbers")
    first, second = two_phases()
    save(tmp_path / "gap", first[:4] + first[5:] + second)
    assert "missing" in refusal(tmp_path / "gap")


@pytest.mark.parametrize("missing", range(1, 9))
def test_a_missing_slice_is_never_closed_up(tmp_path, missing):
    series = slices()
    del series[missing]
    save(tmp_path, series)
    assert f"4 mm between positions {28 + 2 * missing:.1f} and" in refusal(tmp_path)


def test_positions_rounded_to_a_tenth_of_a_millimetre_are_regular(tmp_path):
    series = slices(grid=replace(GRID, spacing=(1.0, 1.2, 0.625)))
    for dataset in series:
        dataset.ImagePositionPatient = [round(float(one), 1) for one in dataset.ImagePositionPatient]
    save(tmp_path, series)
    assert only_volume(tmp_path).grid.spacing[2] == pytest.approx(0.625, abs=0.01)


def test_a_volume_over_the_limit_is_refused_from_its_headers(tmp_path):
    series = slices()
    for dataset in series:
        dataset.compress(uids.RLELossless)
        dataset.Rows = dataset.Columns = 20_000
    save(tmp_path, series)
    assert "over the limit" in refusal(tmp_path)


def test_what_is_no_scan_is_named_and_leaves_the_scan_whole(tmp_path):
    series, coronal = slices(), [1, 0, 0, 0, 0, -1]
    paths = save(tmp_path / "a", series)
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "copy" / paths[3].name).write_bytes(paths[3].read_bytes()[:-20])
    reference = slices(
        VOXELS[:1], SeriesInstanceUID=series[0].SeriesInstanceUID, ImageOrientationPatient=coronal
    )
    save(tmp_path / "reference", reference)
    save(tmp_path / "scout", slices(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]))
    save(tmp_path / "report", [instance(uids.BasicTextSRStorage, Modality="SR", SeriesInstanceUID=uid())])
    (tmp_path / "README.txt").write_text("viewer")
    (tmp_path / "more.zip").write_text("PK")
    (tmp_path / "report/DICOMDIR").write_text("index")
    os.mkfifo(tmp_path / "pipe")
    np.testing.assert_array_equal(only_volume(tmp_path).array, VOXELS)
    notices = surveyed(tmp_path).notices
    assert {notice.kind for notice in notices} == {"skipped", "duplicate"}
    for words in ("scout", "Basic Text SR", "not a DICOM", "Unpack", "index", "another plane", "10 slice(s)"):
        assert any(words in notice.message for notice in notices), words


def test_rotating_projections_are_skipped_and_a_segmentation_without_segments_is_refused(tmp_path):
    series = slices(SeriesDescription="MRCP radial")
    for number, dataset in enumerate(series):
        dataset.ImageOrientationPatient = np.round(
            [np.cos(number / 4), np.sin(number / 4), 0, 0, 0, -1], 6
        ).tolist()
    save(tmp_path, [*series, instance(uids.RTStructureSetStorage, SeriesInstanceUID=uid())])
    refused, skipped = surveyed(tmp_path).notices
    assert (refused.kind, "has no segment" in refused.message) == ("refused", True)
    assert (skipped.kind, "rotating projection" in skipped.message) == ("skipped", True)


@given(data=st.data())
def test_a_damaged_file_never_raises_anything_but_a_named_error(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("damaged")
    path = save(folder, slices(VOXELS[:3]))[1]
    content = bytearray(path.read_bytes())
    for _ in range(3):
        content[data.draw(st.integers(128, 1100))] = data.draw(st.integers(0, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([200, 700, 1200, None]))])
    found = surveyed(folder)
    assert found.volumes or found.notices
    for volume in found.volumes:
        try:
            assert volume.source.read().array.shape == volume.source.stack.grid.shape
        except DataError as error:
            assert error.source == str(path)


def test_a_rescale_of_mr_is_applied_as_itk_applies_it(tmp_path):
    paths = save(tmp_path, slices(SOPClassUID=pydicom.uid.MRImageStorage, Modality="MR", RescaleSlope=2))
    expected = sitk.GetArrayFromImage(sitk.ReadImage(paths, imageIO="GDCMImageIO"))
    np.testing.assert_array_equal(only_volume(tmp_path).array, expected)


@pytest.mark.parametrize(
    ("description", "phases"),
    [
        ("PRE LIVER", "unenhanced"),
        ("Abdomen nativ 5.0 B30f", "unenhanced"),
        ("ABD W/O CONTRAST", "unenhanced"),
        ("ABD W/WO CONTRAST", ""),
        ("pre and post", ""),
        ("t1_vibe_fs_tra_pre", "unenhanced"),
        ("LateArterial 1.25", "arterial"),
        ("t1_vibe_art", "arterial"),
        ("t1_vibe_art_SUB", ""),
        ("肝脏动脉期5mm", "arterial"),
        ("Portal Venous  3.0  I30f", "portal"),
        ("Abd venös", "portal"),
        ("PV 70s", "portal"),
        ("3 MIN DELAY", "delayed"),
        ("T1 20min delayed HBP", "hepatobiliary"),
        ("Ax T2 FS pre", "t2"),
        ("T2WI", "t2"),
        ("T2* multi-echo", ""),
        ("Ax T1 in-phase", "t1"),
        ("Ax T1 +C", ""),
        ("arterial/portal", "arterial portal"),
        ("Recon 2: LIVER 3 PHASE (AP)", ""),
        ("Heart T12 partial pressure report", ""),
        ("PreMonitoring", ""),
        ("Liver pre-TACE", ""),
        ("Spätarteriell", "arterial"),
        ("Spätphase", "delayed"),
        ("late venous", "portal delayed"),
        ("門脈相", "portal"),
    ],
)
def test_phases_are_named_only_by_words_that_leave_no_doubt(description, phases):
    assert phases_named_in(description) == phases.split()


@pytest.mark.parametrize("keyword", ["RescaleSlope", "NumberOfFrames"])
def test_a_zero_that_stands_for_none_is_one(tmp_path, keyword):
    save(tmp_path, slices(**{keyword: 0}))
    [volume] = surveyed(tmp_path).volumes
    np.testing.assert_array_equal(volume.source.read().array, VOXELS)
