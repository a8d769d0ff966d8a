"""Puts the slices of one volume in order, on a regular grid or not at all."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid, check_size

# Scanners round positions, by up to a tenth of a millimetre. A missing slice is off by half a slice or more.
MAX_DRIFT_VOXELS = 0.2
SAME_POSITION_MM = 0.02


@dataclass(frozen=True)
class Stack:
    """How a volume is put together from its files."""

    grid: Grid
    slices: tuple[tuple[int, int], ...]
    """The number of each slice's file, and of its frame in that file."""
    is_numbered_backwards: bool
    """Whether instance numbers, by which viewers count slices, fall along the grid."""

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Stack:
        stored = json.loads(text)
        grid = Grid.from_stored(stored["grid"])
        return cls(grid, tuple(map(tuple, stored["slices"])), stored["is_numbered_backwards"])


def with_geometry(headers: pl.DataFrame) -> pl.DataFrame:
    """Adds `position`, `orientation` and `pixel_mm` as numbers: null where missing or malformed."""

    def numbers(keyword: str, count: int) -> pl.Expr:
        cells = pl.element().str.strip_chars().cast(pl.Float64, strict=False)
        parsed = pl.col(keyword).str.split("\\").list.eval(cells.filter(cells.is_finite()))
        return pl.when(parsed.list.len() == count).then(parsed).list.to_array(count)

    return headers.with_columns(
        position=numbers("ImagePositionPatient", 3),
        orientation=numbers("ImageOrientationPatient", 6),
        pixel_mm=numbers("PixelSpacing", 2),
        instance=pl.col("InstanceNumber").cast(pl.Int64, strict=False),
    )


def axes_of(orientation: np.ndarray) -> np.ndarray:
    """Unit columns: along a row, down a column, and through the slices."""
    along, down = np.reshape(orientation, (2, 3))
    through = np.cross(along, down)
    if np.linalg.norm(through) < 0.99:
        raise DataError("its rows and columns are not at right angles. Export it again.")
    axes = np.column_stack([along, np.cross(through, along), through])
    return axes / np.linalg.norm(axes, axis=0)


def with_levels(slices: pl.DataFrame) -> pl.DataFrame:
    """In order of `height` along their normal. Slices at the same height share a `level`."""
    normal = axes_of(slices["orientation"].to_numpy()[0])[:, 2]
    ordered = slices.with_columns(height=slices["position"].to_numpy() @ normal).sort("height")
    steps = np.diff(ordered["height"].to_numpy(), prepend=ordered["height"][0])
    return ordered.with_columns(level=np.cumsum(steps > SAME_POSITION_MM))


def stack_of(slices: pl.DataFrame) -> tuple[list[str], Stack]:
    """The files of slices that are in order of height, and how they stack."""
    first, heights = slices.row(0, named=True), slices["height"].to_numpy()
    if min(first["pixel_mm"]) <= 0:
        raise DataError(f"its pixel spacing is {first['PixelSpacing']}. Export it again.")
    spacing = (*first["pixel_mm"][::-1], (heights[-1] - heights[0]) / (len(heights) - 1))
    grid = Grid(
        size=(int(first["Columns"]), int(first["Rows"]), len(heights)),
        # As NIfTI keeps it, so that a converted copy of the scan is resampled to the very same voxels.
        spacing=tuple(np.array(spacing, np.float32).tolist()),
        origin=tuple(first["position"]),
        direction=tuple(axes_of(first["orientation"]).ravel().tolist()),
    )
    check_size(grid.size)
    _check_regular(grid, slices["position"].to_numpy(), heights)
    numbers = {file: number for number, file in enumerate(dict.fromkeys(slices["file"]))}
    order = [(row[0] or 0, row[1]) for row in slices["instance", "frame"][[0, -1]].iter_rows()]
    places = tuple((numbers[file], frame) for file, frame in slices["file", "frame"].iter_rows())
    return list(numbers), Stack(grid, places, is_numbered_backwards=order[0] > order[1])


def _check_regular(grid: Grid, positions: np.ndarray, heights: np.ndarray) -> None:
    indices, gaps = grid.to_indices(positions), np.diff(heights)
    if np.abs(indices[:, 2] - np.arange(len(indices))).max() > MAX_DRIFT_VOXELS or _is_uneven(gaps):
        widest = gaps.argmax()
        raise DataError(
            f"a slice is missing, or the spacing is uneven: slices are {gaps.min():.4g} mm apart, but "
            f"{gaps[widest]:.4g} mm between positions {heights[widest]:.1f} and {heights[widest + 1]:.1f}. "
            "Export the whole series again, or an evenly spaced reconstruction."
        )
    if np.abs(indices[:, :2]).max() > MAX_DRIFT_VOXELS:
        sideways = np.linalg.norm(indices[:, :2] * grid.spacing[:2], axis=1)
        tilt = np.degrees(np.arctan2(sideways.max(), heights[sideways.argmax()] - heights[0]))
        raise DataError(
            f"its slices are sheared by {tilt:.1f}°, as by a gantry tilt. Export a reconstruction without "
            "tilt, or correct it with dcm2niix and list the NIfTI in a manifest."
        )


def _is_uneven(gaps: np.ndarray) -> bool:
    return bool(gaps.max() > 1.5 * gaps.min())
