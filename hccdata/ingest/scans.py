"""Checks one manifest row's files against each other. It runs in a worker."""

from pathlib import Path
from typing import Any

from hccdata.errors import about
from hccdata.ingest.volumes import read_grid, read_volume


def inspect(
    image: Path, mask: Path | None, label: int | None, liver: Path | None, liver_label: int | None
) -> dict[str, Any]:
    """The image's geometry, and its masks on its grid in their stored form."""
    import numpy as np

    from hccdata.imaging.volume import Volume
    from hccdata.ingest.label_maps import read_label

    with about(image):
        grid = read_grid(image)
    found: dict[str, Any] = {}
    for axis, size, spacing in zip("xyz", grid.size, grid.spacing, strict=True):
        found |= {f"size_{axis}": size, f"spacing_{axis}_mm": spacing}
    if mask:
        with about(mask):
            label_map = read_volume(mask)
            lesion = read_label(label_map, label).on(grid)
        found |= {"voxels": lesion.voxels, "volume_ml": lesion.volume_ml, "blob": lesion.to_bytes()}
    if mask and liver:
        with about(liver):
            if liver == mask:
                # In a shared label map, the liver is what is left once the lesions are taken out.
                liver_map = Volume(np.where(label_map.array == label, 0, label_map.array), label_map.grid)
            else:
                liver_map = read_volume(liver)
            found["liver_blob"] = read_label(liver_map, liver_label).on(grid).to_bytes()
    return found
