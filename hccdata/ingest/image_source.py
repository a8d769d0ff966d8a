"""Where an image's voxels are: in a volume file, in one part of a 4D file, or in DICOM slices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hccdata.errors import about
from hccdata.ingest.folders import common_path
from hccdata.ingest.volumes import read_geometry, read_volume

if TYPE_CHECKING:
    from hccdata.imaging.grid import Grid
    from hccdata.imaging.volume import Volume
    from hccdata.ingest.dicom.stacks import Stack


@dataclass(frozen=True)
class ImageSource:
    files: tuple[Path, ...]
    part: int | None = None
    """Which it is, from 1, of a series or file that holds several volumes."""
    stack: Stack | None = None

    @cached_property
    def path(self) -> Path:
        """What messages and lineage call it."""
        return common_path(self.files) if self.stack else self.files[0]

    def geometry(self) -> tuple[Grid, int]:
        """Its grid, and how many volumes it is yet to be split into. No voxel is read."""
        with about(self.path):
            return (self.stack.grid, 1) if self.stack else read_geometry(self.path)

    def read(self) -> Volume:
        with about(self.path):
            if self.stack is None:
                return read_volume(self.path, self.part)
            from hccdata.ingest.dicom.pixels import read_stack

            return read_stack(self.files, self.stack)
