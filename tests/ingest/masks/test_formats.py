import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.ingest.folders import files_under
from hccdata.ingest.masks.outlines import filled
from hccdata.ingest.masks.source import MaskSource
from hccdata.ingest.volumes import read_geometry, read_volume
from tests.ingest.dicom_files import rtstruct, save, seg, slices, surveyed, unpacked
from tests.support import DATA, GRID, ball, needs_data

IMAGEJ = DATA / "masks/imagej"
CANVAS = Grid((300, 300, 2), (1.0, 1.0, 1.0))


def read(path, grid=GRID, label=None, slice_number=None, is_backwards=False):
    source = MaskSource(path, tuple(map(type(path), files_under(path))), label, slice_number)
    return source.read(grid, is_backwards).on(grid).to_array()


def square(low, high, level):
    return GRID.to_points(
        np.array([[low, low, level], [high, low, level], [high, high, level], [low, high, level]])
    )


@given(seed=st.integers(0, 10**6), corners=st.integers(3, 12))
def test_filling_agrees_with_scikit_image(seed, corners):
    outline = np.random.default_rng(seed).uniform(-5, 25, (corners, 2))
    centres = np.indices((15, 20)).reshape(2, -1).T[:, ::-1]
    np.testing.assert_array_equal(filled([outline], (15, 20)).ravel(), points_in_poly(centres, outline))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_seg_that_leaves_out_empty_frames_keeps_its_gaps(tmp_path, kind):
    lesion = ball() * (np.arange(10) % 2)[:, None, None].astype(np.uint8)
    dataset = seg(slices(), {"Liver": 1 - ball(), "Mass": lesion}, kind)
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].pop("SpacingBetweenSlices", None)
    [path] = save(tmp_path, [dataset])
    np.testing.assert_array_equal(read(path, label="mass"), lesion)
    np.testing.assert_array_equal(read(tmp_path, label=1), 1 - ball())
    with pytest.raises(DataError, match='several labels \\(1 "Liver", 2 "Mass"\\)'):
        read(path)
    with pytest.raises(DataError, match="outside its image"):
        read(path, replace(GRID, origin=(200.0, 0.0, 0.0)), 2)


def test_an_inner_contour_cuts_a_hole_and_stray_contours_are_refused(tmp_path):
    contours = {
        "ring": [square(1.5, 8.5, 3), square(3.5, 5.5, 3)],
        "between": [square(1.5, 8.5, 3.5)],
        "beyond": [square(1.5, 8.5, 9), square(1.5, 8.5, 10)],
        "nothing": [],
    }
    [path] = save(tmp_path, [rtstruct(slices(), contours)])
    expected = np.zeros(GRID.shape, bool)
    expected[3, 2:9, 2:9], expected[3, 4:6, 4:6] = True, False
    np.testing.assert_array_equal(read(path, label="ring"), expected)
    for label, reason in {
        "between": "do not lie on",
        "beyond": "50% of the mask lies outside",
        "nothing": "empty",
    }.items():
        with pytest.raises(DataError, match=reason):
            read(path, label=label)


def test_a_label_map_may_be_a_dicom_series(tmp_path):
    save(tmp_path, slices(ball().astype(np.int16) * 255))
    np.testing.assert_array_equal(read(tmp_path), ball())


def test_a_set_of_imagej_rois_is_drawn_on_the_slices_that_they_name(tmp_path):
    box = {"roitype": ROI_TYPE.RECT, "left": 2, "top": 3, "right": 6, "bottom": 5}
    roiwrite(
        tmp_path / "RoiSet.zip",
        [ImagejRoi(**box, position=2, name="a"), ImagejRoi(**box, name="0004-0004-0004")],
    )
    expected = np.zeros(GRID.shape, bool)
    expected[[1, 3], 3:5, 2:6] = True
    np.testing.assert_array_equal(read(tmp_path / "RoiSet.zip"), expected)
    np.testing.assert_array_equal(read(tmp_path / "RoiSet.zip", is_backwards=True), expected[::-1])


@needs_data
@pytest.mark.parametrize("name", sorted(path.stem for path in IMAGEJ.glob("*.roi")))
def test_real_imagej_rois_agree_with_the_shapes_beside_them(name):
    path = IMAGEJ / f"{name}.roi"
    if "line" in name or "point" in name:
        with pytest.raises(DataError, match="has no area"):
            read(path, CANVAS, slice_number=1)
        return
    with pytest.raises(DataError, match="which slice"):
        read(path, CANVAS)
    shape = json.loads(path.with_suffix(".json").read_text())[name]
    y, x = np.indices(CANVAS.shape[1:]) + 0.5
    if "paths" in shape or "x" in shape:
        outlines = shape.get("paths") or [np.column_stack([shape["x"], shape["y"]])]
        centres = np.column_stack([x.ravel() - 1e-4, y.ravel()])
        expected = (
            sum(points_in_poly(centres, np.array(one)).astype(int) for one in outlines).reshape(x.shape) % 2
        )
    elif "ex1" in shape:
        start, end = complex(shape["ex1"], shape["ey1"]), complex(shape["ex2"], shape["ey2"])
        along = (x + 1j * y - (start + end) / 2) / ((end - start) / 2)
        expected = np.hypot(along.real, along.imag / shape["aspect_ratio"]) < 1
    else:
        across, down = (
            2 * (x - shape["left"]) / shape["width"] - 1,
            2 * (y - shape["top"]) / shape["height"] - 1,
        )
        expected = (
            np.hypot(across, down) if shape["type"] == "oval" else np.maximum(abs(across), abs(down))
        ) < 1
    np.testing.assert_array_equal(read(path, CANVAS, slice_number=2), [np.zeros_like(expected), expected])


@needs_data
def test_real_slicer_segments_are_found_by_name_in_their_layers():
    folder = DATA / "masks/slicer"
    grid, _ = read_geometry(folder / "CTChest4.nrrd")
    plain, overlapping = folder / "Segmentation.seg.nrrd", folder / "SegmentationOverlapping.seg.nrrd"
    labels, layers = read_volume(plain).array, sitk.GetArrayFromImage(sitk.ReadImage(overlapping))
    np.testing.assert_array_equal(read(plain, grid, "Ribs"), labels == 1)
    np.testing.assert_array_equal(read(plain, grid, 3), labels == 3)
    np.testing.assert_array_equal(read(overlapping, grid, "ribs"), layers[..., 0] == 1)
    np.testing.assert_array_equal(read(overlapping, grid, "overlapping sphere"), layers[..., 1] == 1)
    with pytest.raises(DataError, match="fits several segments"):
        read(overlapping, grid, 1)


@pytest.fixture(scope="module")
def dcmqi(tmp_path_factory):
    return unpacked("dcmqi.tar.xz", tmp_path_factory.mktemp("dcmqi"))


@needs_data
@pytest.mark.parametrize(
    ("image", "segmentation", "label", "beside", "value"),
    [
        ("ct-3slice", "liver.dcm", None, "liver_seg.nrrd", 1),
        ("ct-3slice", "liver.dcm", None, "liver_spine_seg.nrrd", 1),
        ("ct-3slice", "partial_overlaps.dcm", "GREEN", "partial_overlaps-1.nrrd", 1),
        ("ct-3slice", "partial_overlaps.dcm", "ORANGE", "partial_overlaps-2.nrrd", 2),
        ("ct-3slice", "partial_overlaps.dcm", "PURPLE", "partial_overlaps-3.nrrd", 3),
        ("ct-3slice", "partial_overlaps.dcm", "LIGHT_BLUE", "partial_overlaps-1.nrrd", 4),
        ("ct-3slice", "partial_overlaps.dcm", "DARK_BLUE", "partial_overlaps-1.nrrd", 5),
        ("23x38x3/image", "23x38x3/seg", None, "23x38x3/nrrd/label.nrrd", None),
        ("23x38x3/multiframe", "23x38x3/seg", None, "23x38x3/nrrd/label.nrrd", None),
        ("24x38x3/image", "24x38x3/seg", None, "24x38x3/nrrd/label.nrrd", None),
        ("24x38x3/multiframe", "24x38x3/seg", None, "24x38x3/nrrd/label.nrrd", None),
        ("24x38x3/image", "sparse-labelmap-noppv.dcm", None, "sparse_labelmap_noppv_seg.nrrd", 1),
        ("24x38x3/image", "sparse-labelmap-ppv5.dcm", None, "sparse_labelmap_ppv5_seg.nrrd", 1),
    ],
)
def test_real_segs_equal_the_label_maps_beside_them(dcmqi, image, segmentation, label, beside, value):
    [volume] = surveyed(dcmqi / image).volumes
    grid = volume.source.read().grid
    np.testing.assert_array_equal(read(dcmqi / segmentation, grid, label), read(dcmqi / beside, grid, value))


@needs_data
@pytest.mark.parametrize("name", ["heart_seg", "spine_seg", "spine_seg_label5", "liver_spine_gapped_seg"])
def test_real_label_maps_keep_their_voxels_whatever_their_labels(dcmqi, name):
    [volume] = surveyed(dcmqi / "ct-3slice").volumes
    labels = sitk.GetArrayFromImage(sitk.ReadImage(dcmqi / f"{name}.nrrd"))
    found = read(dcmqi / f"{name}.nrrd", volume.source.stack.grid, int(labels.max()))
    np.testing.assert_array_equal(found, labels == labels.max())


@needs_data
@pytest.mark.parametrize("scan", ["CT", "MR_T1"])
def test_real_rtstructs_rasterise_to_the_masks_beside_them(tmp_path, scan):
    folder = unpacked("rtstruct_sts002/STS_002_dicom.tar.xz", tmp_path) / "STS_002" / scan
    [volume] = surveyed(folder / "image").volumes
    grid = volume.source.read().grid
    ours, theirs = read(folder / "mask", grid), read(DATA / f"dicom/rtstruct_sts002/{scan}_mask.nii.gz", grid)
    dice = 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())
    assert dice >= 0.99
