"""What the gradient of a slice does along rays across a contour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hccdata.segmentation.bells import fitted_bells
from hccdata.segmentation.contour import Contour
from hccdata.workspace.zone import ZoneSettings

SAMPLE_MM = 0.25
ANGLES = np.radians([-45, 0, 45])
REFINEMENTS = 2
# An edge that runs against the lesion's own contrast is more likely the liver's capsule or a vessel.
OPPOSITE_EDGE_WEIGHT = 0.3
MOST_TILT = np.radians(30)
PLATEAU_MM = 4.0
"""A bell is fitted this far beyond its minima."""
AREA_ERROR_MM = 6.0
"""Times the gradient's noise, how far the area of a fitted bell may be off."""
_DEVIATIONS_PER_MAD = 1.4826


def gradient_of(plane: np.ndarray, spacing: np.ndarray, smoothing_mm: float) -> np.ndarray:
    """Per millimetre, as complex numbers y + ix."""
    smooth = ndimage.gaussian_filter(plane.astype(float), smoothing_mm / spacing, mode="nearest")
    down, across = (
        ndimage.correlate1d(smooth, np.array([-0.5, 0, 0.5]) / step, axis, mode="nearest")
        for axis, step in enumerate(spacing)
    )
    return down + 1j * across


@dataclass(frozen=True, eq=False)
class Rays:
    gradient: np.ndarray
    """Signed so that it points outward at a typical border of the lesion."""
    spacing: np.ndarray
    settings: ZoneSettings

    def refined(self, drawn: Contour, depth_mm: np.ndarray) -> Contour:
        """The ridge of greatest gradient within the dilated contour. `depth_mm` is negative outside the drawn one."""
        dilation_mm = self.settings.dilation_mm
        # A small lesion's border may not cross its middle.
        strayed = np.where(
            depth_mm > 0, depth_mm / min(dilation_mm, 0.7 * depth_mm.max()), depth_mm / dilation_mm
        )
        welcome = np.maximum(1 - strayed**4 / 2, 0) * (np.abs(strayed) < 1.1)
        border = drawn
        for reach_mm in dilation_mm / np.arange(1, REFINEMENTS + 1):
            offsets = _offsets(reach_mm)
            places = _places(border, border.normals, offsets)
            outward = self._across(border, places).real
            strength = np.maximum(outward, -OPPOSITE_EDGE_WEIGHT * outward) * self._at(welcome, places)
            # Where nothing shows, the border stays.
            moves = offsets[(strength - 1e-9 * np.abs(offsets)).argmax(axis=1)]
            span = min(int(2 * self.settings.averaging_mm / border.step_mm), len(moves) // 8) * 2 + 1
            moves = border.averaged(
                ndimage.median_filter(moves, span, mode="wrap"), self.settings.averaging_mm / 2
            )
            base = border.averaged(border.points, self.spacing.max() / 2)
            border = Contour.through(base + _as_points(moves * border.normals))
        return border

    def spans(self, border: Contour) -> np.ndarray:
        """Points x rays x 2: how deep inside and how far outside the minima lie. NaN where a ray lacks either."""
        centres = _as_complex(border.points)
        # Squaring makes a gradient and its opposite the same direction.
        tilt = np.angle(self._across(border, centres[:, None])[:, 0] ** 2) / 2
        along_gradient = border.normals * np.exp(1j * tilt.clip(-MOST_TILT, MOST_TILT))
        noise, spans = self._noise(border), np.full((len(centres), len(ANGLES), 2), np.nan)
        for ray, angle in enumerate(ANGLES):
            directions = along_gradient * np.exp(1j * angle)
            found, ends_mm = self._followed(border, directions, noise)
            ends = centres[found, None] + directions[found, None] * ends_mm
            spans[found, ray] = border.nearest(_as_points(ends.ravel()))[1].reshape(-1, 2) * (-1, 1)
        return spans

    def _followed(
        self, border: Contour, directions: np.ndarray, noise: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rays that have a minimum on both sides, and how far along each the two lie."""
        settings, offsets = self.settings, _offsets(self.settings.reach_mm)
        gradient = self._across(border, _places(border, directions, offsets))
        magnitude, middle = np.abs(gradient), len(offsets) // 2
        steps = np.column_stack(
            [-self._minimum(magnitude[:, middle::-1]), self._minimum(magnitude[:, middle:])]
        )
        found = np.flatnonzero(steps.all(axis=1) & (magnitude[:, middle] > settings.least_contrast * noise))
        ends_mm = steps[found] * SAMPLE_MM
        if not (settings.fit_bells and found.size):
            return found, ends_mm
        first, last = ends_mm[:, :1] - PLATEAU_MM, ends_mm[:, 1:] + PLATEAU_MM
        slopes = (gradient * (border.normals / directions)[:, None]).real[found]
        centre, deviation = fitted_bells(
            slopes, offsets, (first <= offsets) & (offsets <= last), AREA_ERROR_MM * noise
        )
        to_floor = np.sqrt(-2 * np.log(settings.floor)) * np.outer(deviation, (-1, 1))
        return found, (centre[:, None] + to_floor).clip(first, last)

    def _minimum(self, magnitude: np.ndarray) -> np.ndarray:
        """Each row starts at the border. The steps to its first minimum, or 0 if it has none."""
        peak, here = magnitude[:, :1], magnitude[:, :-1]
        turns = (magnitude[:, 1:] > here) & (here < self.settings.dip * peak)
        return (turns | (here < self.settings.floor * peak)).argmax(axis=1)

    def _noise(self, border: Contour) -> float:
        """From the gradient's part along the border, where an edge has none."""
        places = _places(border, border.normals, _offsets(self.settings.dilation_mm))
        sideways = (self._at(self.gradient, places) / border.normals[:, None]).imag
        return _DEVIATIONS_PER_MAD * float(np.median(np.abs(sideways)))

    def _across(self, contour: Contour, places: np.ndarray) -> np.ndarray:
        """The gradient with its outward part real, averaged over neighbouring rays.

        Noise cancels in a mean of vectors, where it would pile up in a mean of magnitudes.
        """
        turned = self._at(self.gradient, places) / contour.normals[:, None]
        return contour.averaged(turned, self.settings.averaging_mm)

    def _at(self, plane: np.ndarray, places: np.ndarray) -> np.ndarray:
        pixels = [places.real / self.spacing[0], places.imag / self.spacing[1]]
        return ndimage.map_coordinates(plane, pixels, order=1, mode="grid-constant")


def _offsets(reach_mm: float) -> np.ndarray:
    steps = int(np.ceil(reach_mm / SAMPLE_MM))
    return np.arange(-steps, steps + 1) * SAMPLE_MM


def _places(contour: Contour, directions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return _as_complex(contour.points)[:, None] + directions[:, None] * offsets


def _as_points(places: np.ndarray) -> np.ndarray:
    return np.column_stack([places.real, places.imag])


def _as_complex(points: np.ndarray) -> np.ndarray:
    return points @ (1, 1j)
