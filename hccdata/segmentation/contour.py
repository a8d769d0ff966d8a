"""A closed curve on a slice. Points are y and x in millimetres from the slice's first pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, spatial
from skimage import measure

STEP_MM = 0.5
FEWEST_POINTS, MOST_POINTS = 16, 4000
# Enough to take the stairs of pixels out of a contour's direction.
_NORMAL_SMOOTHING_MM = 2.0


@dataclass(frozen=True, eq=False)
class Contour:
    points: np.ndarray
    step_mm: float
    """From each point to the next."""

    @classmethod
    def around(cls, piece: np.ndarray, spacing: np.ndarray) -> Contour:
        """The outer outline of pixels that hang together."""
        outlines = measure.find_contours(np.pad(piece, 1), 0.5, fully_connected="high")
        return cls.through((max(outlines, key=_area_enclosed) - 1) * spacing)

    @classmethod
    def through(cls, corners: np.ndarray) -> Contour:
        """Evenly spaced along the polygon."""
        closed = np.vstack([corners, corners[:1]])
        along = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
        count = min(max(round(along[-1] / STEP_MM), FEWEST_POINTS), MOST_POINTS)
        places, step_mm = np.linspace(0, along[-1], count, endpoint=False, retstep=True)
        return cls(np.column_stack([np.interp(places, along, axis) for axis in closed.T]), float(step_mm))

    def averaged(self, values: np.ndarray, deviation_mm: float) -> np.ndarray:
        """Smooths along the contour values that have a row per point, by a sixteenth of its length at most."""
        deviation = min(deviation_mm / self.step_mm, len(self.points) / 16)
        return ndimage.gaussian_filter1d(values, deviation, axis=0, mode="wrap", truncate=3)

    @cached_property
    def normals(self) -> np.ndarray:
        """Unit vectors that point outward, as complex numbers y + ix, which turn by multiplication."""
        smooth = self.averaged(self.points, _NORMAL_SMOOTHING_MM) @ [1, 1j]
        tangents = np.exp(1j * np.angle(np.roll(smooth, -1) - np.roll(smooth, 1)))
        return tangents * (-1j if _signed_area(self.points) > 0 else 1j)

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of `points`, the nearest of the contour's, and the distance to it: negative inside."""
        distance, index = spatial.KDTree(self.points).query(points)
        return index, np.where(measure.points_in_poly(points, self.points), -distance, distance)


def _signed_area(polygon: np.ndarray) -> float:
    y, x = polygon.T
    return (y @ np.roll(x, -1) - x @ np.roll(y, -1)) / 2


def _area_enclosed(polygon: np.ndarray) -> float:
    return abs(_signed_area(polygon))
