"""Reads and writes 3D Slicer's .seg.nrrd, which names its segments and keeps overlapping ones in layers."""

import re
from pathlib import Path

from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.ingest.masks.segments import Segment
from hccdata.ingest.volumes import open_header, read_itk_image


def slicer_segments(path: Path) -> list[Segment]:
    """Empty for a plain NRRD."""
    header = open_header(path)
    fields = {key: header.GetMetaData(key) for key in header.GetMetaDataKeys()}
    indices = sorted(int(named[1]) for key in fields if (named := re.fullmatch(r"Segment(\d+)_ID", key)))
    # Before Slicer 4.11 every segment had a layer of its own, and the value 1.
    return [
        Segment(
            number=int(fields.get(f"Segment{index}_LabelValue", 1)),
            name=fields.get(f"Segment{index}_Name", ""),
            layer=int(fields.get(f"Segment{index}_Layer", index)),
        )
        for index in indices
    ]


def read_layer(path: Path, layer: int) -> Volume:
    import SimpleITK as sitk

    image = read_itk_image(path)
    has_layers = image.GetNumberOfComponentsPerPixel() > 1
    return Volume.of(sitk.VectorIndexSelectionCast(image, layer) if has_layers else image)


def write_mask(mask: Mask, name: str, path: Path) -> None:
    """As a label map in the format that the ending asks for. In NRRD it is also a segment called `name`."""
    import SimpleITK as sitk

    image = mask.grid.image_of(mask.to_array().view("uint8"))
    fields = {
        "ID": "Segment_1",
        "Name": " ".join(name.split()),
        "LabelValue": "1",
        "Layer": "0",
        "Color": "0.9 0.3 0.2",
        "Extent": _extent(mask.grid),
    }
    for field, value in fields.items():
        image.SetMetaData(f"Segment0_{field}", value)
    image.SetMetaData("Segmentation_MasterRepresentation", "Binary labelmap")
    sitk.WriteImage(image, path, useCompression=True)


def _extent(grid: Grid) -> str:
    return " ".join(f"0 {length - 1}" for length in grid.size)
