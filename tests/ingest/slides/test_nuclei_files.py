import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from hccdata.errors import DataError
from hccdata.imaging.box import Box
from hccdata.imaging.label_runs import packed, unpacked
from hccdata.imaging.tracing import traced
from hccdata.ingest.slides.nuclei_files import nuclei_in, read_nuclei
from tests.ingest.slide_files import feature, write_geojson

LABELS = np.zeros((40, 60), np.int32)
LABELS[5:15, 10:22] = 1
LABELS[(np.hypot(*(np.indices(LABELS.shape) - [[[22]], [[26]]])) < 9) & (LABELS == 0)] = 2


def test_traced_outlines_fill_to_the_same_labels(tmp_path):
    path = write_geojson(tmp_path / "a.geojson", *(feature(shapely.Polygon(ring)) for ring in traced(LABELS)))
    assert np.array_equal(read_nuclei(path, LABELS.shape), LABELS)
    assert np.array_equal(unpacked(packed(LABELS)), LABELS)


def test_of_qupaths_objects_only_nuclei_count(tmp_path):
    cell = feature((0, 0, 30, 20), objectType="cell") | {
        "nucleusGeometry": shapely.box(10, 5, 22, 15).__geo_interface__
    }
    others = (
        feature((0, 0, 60, 40), "Tumor", objectType="annotation"),
        feature((40, 0, 50, 9), objectType="cell"),
    )
    path = write_geojson(tmp_path / "a.geojson", *others, cell)
    assert np.array_equal(read_nuclei(path, LABELS.shape), LABELS == 1)


def test_label_pictures_as_each_program_saves_them(tmp_path):
    Image.fromarray(LABELS.astype(np.uint16)).save(tmp_path / "16 bit.png")
    Image.fromarray(LABELS).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    Image.fromarray(np.dstack([0 * LABELS, 0 * LABELS, LABELS]).astype(np.uint8)).save(
        tmp_path / "colours.png"
    )
    tifffile.imwrite(tmp_path / "nuclei and cells.tiff", np.float32([[LABELS, LABELS + 5]]))
    np.save(tmp_path / "finer.npy", LABELS.repeat(2, axis=0).repeat(2, axis=1))
    for path in tmp_path.iterdir():
        assert np.array_equal(read_nuclei(path, LABELS.shape), LABELS), path


def test_a_box_is_cut_and_enlarged_alike_from_both_forms(tmp_path):
    np.save(tmp_path / "a.npy", LABELS == 1)
    write_geojson(tmp_path / "a.geojson", feature((10, 5, 22, 15)))
    for path in tmp_path.iterdir():
        [found] = nuclei_in(path, (60, 40), [Box(6, 1, 10, 8)], (0.5, 0.5), 0.25)
        assert np.array_equal(found, (LABELS == 1)[2:18, 12:32].repeat(2, axis=0).repeat(2, axis=1))


def test_a_mask_that_does_not_fit_or_would_run_code_is_refused(tmp_path):
    np.save(tmp_path / "other.npy", LABELS.T)
    np.save(tmp_path / "pickled.npy", np.array({"masks": LABELS}))
    for name, why in {
        "other.npy": "40 x 60 pixels, which does not fit",
        "pickled.npy": "not a picture of labels",
    }.items():
        with pytest.raises(DataError, match=f"{name}: .*{why}"):
            read_nuclei(tmp_path / name, LABELS.shape)
