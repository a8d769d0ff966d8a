import json

import numpy as np
import pytest

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.ingest.masks.source import MaskSource

GRID = Grid((40, 30, 20), (1.0, 2.0, 3.0), (-20.0, 40.0, 10.0), (1, 0, 0, 0, -1, 0, 0, 0, 1))
BOX = {
    "type": "ROI",
    "center": [-9.5, 21, 26.5],
    "size": [10, 12, 12],
    "orientation": [-1, 0, 0, 0, -1, 0, 0, 0, 1],
}


def read(folder, *boxes, label=None):
    path = folder / "liver.mrk.json"
    path.write_text(json.dumps({"markups": boxes}), "utf-8-sig")
    return MaskSource(path, (path,), label).read(GRID)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"coordinateSystem": "RAS", "center": [9.5, -21, 26.5]},
        {"center": None, "controlPoints": [{"position": BOX["center"]}]},
        {"size": [12, 12, 10], "orientation": [0, 0, 1, 1, 0, 0, 0, 1, 0]},
    ],
)
def test_one_box_however_it_is_written(tmp_path, changes):
    mask = read(tmp_path, BOX | changes)
    assert mask.box == np.s_[4:8, 7:13, 6:16] and mask.inside.all()


def test_a_name_chooses_among_boxes_and_the_scan_cuts_a_large_one(tmp_path):
    boxes = BOX | {"name": "Lesion"}, BOX | {"name": "Liver", "size": [999, 999, 999]}
    assert read(tmp_path, *boxes, label="liver").inside.shape == GRID.shape
    with pytest.raises(DataError, match="several labels"):
        read(tmp_path, *boxes)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"type": "Fiducial"}, "not a box"),
        ({"center": None}, "never placed"),
        ({"center": [900, 0, 0]}, "outside"),
    ],
)
def test_refusals(tmp_path, changes, words):
    with pytest.raises(DataError, match=words):
        read(tmp_path, BOX | changes)
