"""A set of voxels on a grid. Only its bounding box is kept, so work on it never scales with the scan."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict, dataclass
from math import prod

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import ROUNDING_VOXELS, Box, Grid, Reorientation


def bounding_box(array: np.ndarray) -> Box | None:
    """The smallest box around the positive values."""
    spans: list[slice] = []
    for axis in range(3):
        # Each axis searches only what the ones before it left, and `max` is vectorised where `any` is not.
        others = tuple(other for other in range(3) if other != axis)
        occupied = np.flatnonzero(array[tuple(spans)].max(axis=others) > 0)
        if not occupied.size:
            return None
        spans.append(slice(int(occupied[0]), int(occupied[-1]) + 1))
    return tuple(spans)


@dataclass(frozen=True, eq=False)
class Mask:
    """`inside` fills `box` of `grid` and touches all six of its faces: a mask is never empty."""

    inside: np.ndarray
    box: Box
    grid: Grid

    @classmethod
    def of(cls, inside: np.ndarray, grid: Grid, within: Box | None = None) -> Mask:
        """From a boolean array over the whole grid, or over the part of it that `within` names."""
        tight = bounding_box(inside)
        if tight is None:
            raise DataError("the mask is empty.")
        starts = [span.start for span in within] if within else [0, 0, 0]
        box = tuple(slice(at + span.start, at + span.stop) for at, span in zip(starts, tight, strict=True))
        return cls(np.ascontiguousarray(inside[tight]), box, grid)

    @property
    def voxels(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def volume_ml(self) -> float:
        return self.voxels * self.grid.voxel_mm3 / 1000

    @property
    def largest_slice(self) -> int:
        """The index along z of the slice that holds most of it."""
        return self.box[0].start + int(self.inside.sum(axis=(1, 2)).argmax())

    @property
    def diameter_mm(self) -> float:
        """Of its largest part: the longest distance between two voxels' centres on that part's largest axial slice."""
        axial = self.canonical().largest_part()
        plane = axial.inside[axial.largest_slice - axial.box[0].start]
        rows = np.flatnonzero(plane.any(axis=1))
        first, last = plane[rows].argmax(axis=1), plane.shape[1] - 1 - plane[rows, ::-1].argmax(axis=1)
        across, down = axial.grid.spacing[:2]
        return float(np.hypot((last[:, None] - first) * across, (rows[:, None] - rows) * down).max())

    def largest_part(self) -> Mask:
        """Of the parts that touch not even at a corner."""
        from scipy import ndimage

        parts, _ = ndimage.label(self.inside, np.ones((3, 3, 3)))
        return Mask.of(parts == np.bincount(parts[self.inside]).argmax(), self.grid, self.box)

    def padded_box(self, margins: int | tuple[int, ...]) -> Box:
        """The box grown by voxels along z, y and x, as far as the grid reaches."""
        return tuple(
            slice(max(span.start - int(margin), 0), min(span.stop + int(margin), length))
            for span, margin, length in zip(
                self.box, np.broadcast_to(margins, 3), self.grid.shape, strict=True
            )
        )

    def to_array(self, within: Box | None = None) -> np.ndarray:
        """The mask over the whole grid, or over any part of it."""
        within = within or tuple(slice(0, length) for length in self.grid.shape)
        array = np.zeros([span.stop - span.start for span in within], bool)
        array[_overlap(self.box, within)] = self.inside[_overlap(within, self.box)]
        return array

    def shared_voxels(self, other: Mask) -> int:
        """With another mask on the same grid."""
        own, others = self.inside[_overlap(other.box, self.box)], other.inside[_overlap(self.box, other.box)]
        return int(np.count_nonzero(own & others)) if own.size and others.size else 0

    def box_within(self, margin_mm: float) -> Box:
        """The box grown by a distance and one voxel more, as far as the grid reaches."""
        return self.padded_box(tuple(int(margin_mm / step) + 1 for step in self.grid.spacing[::-1]))

    def cropped(self, box: Box) -> Mask:
        return Mask.of(self.to_array(box), self.grid.cropped(box))

    def canonical(self) -> Mask:
        """The mask on the grid of `Volume.canonical`."""
        turn = Reorientation.to_lps(self.grid)
        grid = turn.of_grid(self.grid)
        part = turn.of_grid(self.grid.cropped(self.box))
        starts = np.rint(grid.to_indices(np.array(part.origin))).astype(int)[::-1].tolist()
        within = tuple(slice(at, at + length) for at, length in zip(starts, part.shape, strict=True))
        return Mask.of(turn.of_array(self.inside), grid, within)

    def on(self, grid: Grid) -> Mask:
        """The same tissue on another grid, matched in physical space."""
        if self.grid.matches(grid):
            return Mask(self.inside, self.box, grid)
        import SimpleITK as sitk

        part = self.grid.cropped(self.box)
        centres = grid.to_indices(part.to_points(np.argwhere(self.inside)[:, ::-1]))
        reach = 0.5 + ROUNDING_VOXELS
        outside = ((centres < -reach) | (centres > np.subtract(grid.size, 1) + reach)).any(axis=1)
        if outside.any():
            raise DataError(
                f"{outside.mean():.0%} of the mask lies outside its image. Check that it was drawn on this "
                "scan and saved with its origin, spacing and direction."
            )
        margin = np.abs(np.linalg.solve(grid.steps, part.steps)).sum(axis=1)
        starts = np.maximum(np.floor(centres.min(axis=0) - margin), 0).astype(int)[::-1].tolist()
        stops = np.minimum(np.ceil(centres.max(axis=0) + margin) + 1, grid.size).astype(int)[::-1].tolist()
        within = tuple(map(slice, starts, stops))
        target = grid.cropped(within)
        moved = sitk.Resample(
            part.image_of(self.inside.view(np.uint8)),
            target.image_of(np.zeros(target.shape, np.uint8)),
            interpolator=sitk.sitkNearestNeighbor,
        )
        return Mask.of(sitk.GetArrayFromImage(moved) > 0, grid, within)

    def to_bytes(self) -> bytes:
        """The stored form: a line of JSON, then the box's voxels as deflated bits."""
        header = {"grid": asdict(self.grid), "box": [[span.start, span.stop] for span in self.box]}
        return json.dumps(header).encode() + b"\n" + zlib.compress(np.packbits(self.inside).tobytes())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Mask:
        line, bits = stored.split(b"\n", 1)
        header = json.loads(line)
        shape = [stop - start for start, stop in header["box"]]
        inside = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8), count=prod(shape))
        grid = Grid.from_stored(header["grid"])
        return cls(inside.reshape(shape).view(bool), tuple(slice(*span) for span in header["box"]), grid)


def _overlap(box: Box, frame: Box) -> Box:
    """The part of `box` that lies in `frame`, counted from the frame's corner."""
    return tuple(
        slice(max(span.start - outer.start, 0), max(min(span.stop, outer.stop) - outer.start, 0))
        for span, outer in zip(box, frame, strict=True)
    )
