"""Reads the box that 3D Slicer saves as a markups ROI (.mrk.json)."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.ingest.masks.segments import Label, Segment, chosen

Triple = tuple[float, float, float]


class _Point(BaseModel):
    position: Triple


class _Box(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    type: Literal["ROI"]
    name: str = ""
    coordinateSystem: Literal["LPS", "RAS"] = "LPS"
    insideOut: Literal[False] = False
    size: Triple
    center: Triple | None = None
    controlPoints: list[_Point] = []
    orientation: list[float] = Field(default=np.eye(3).ravel().tolist(), min_length=9, max_length=9)
    """Row by row. Its columns are the box's axes."""


class _File(BaseModel):
    markups: list[_Box]


def read_box(path: Path, image: Grid, label: Label | None) -> Mask:
    """The voxels whose centres lie in the box. It may reach beyond the scan."""
    try:
        boxes = _File.model_validate_json(path.read_text("utf-8-sig", "replace")).markups
    except ValidationError:
        raise DataError(
            "it is not a box from 3D Slicer. Draw a markups ROI, and save it as .mrk.json."
        ) from None
    box = boxes[chosen([Segment(number, one.name) for number, one in enumerate(boxes, 1)], label).number - 1]
    if not (box.center or box.controlPoints):
        raise DataError("the box was never placed. Draw it, and save it again.")
    signs = np.array([-1, -1, 1] if box.coordinateSystem == "RAS" else [1, 1, 1])
    axes = signs[:, None] * np.reshape(box.orientation, (3, 3))
    centre = signs * (box.center or box.controlPoints[0].position)
    # Slice by slice, since the coordinates of a whole scan would fill gigabytes.
    rows, columns = np.ogrid[: image.shape[1], : image.shape[2]]
    starts, steps = (image.origin - centre) @ axes, axes.T @ image.steps
    inside = np.ones(image.shape, bool)
    for start, (across, down, up), length in zip(starts, steps, box.size, strict=True):
        plane = start + across * columns + down * rows
        for number, voxels in enumerate(inside):
            voxels &= np.abs(plane + up * number) <= length / 2
    if not inside.any():
        raise DataError("the box lies outside its image. Check that it was drawn on this scan.")
    return Mask.of(inside, image)
