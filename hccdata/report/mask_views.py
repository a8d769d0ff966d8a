"""Manual against automatic masks: over a slice of the scan, and as surfaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy import ndimage
from skimage.measure import marching_cubes

from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.report.style import GREY, ORANGE, SKY
from hccdata.segmentation.scans.outlines import LESION, LIVER, Outlines
from hccdata.segmentation.scans.resampling import Resampling

READERS = {"Manual": SKY, "Automatic": ORANGE}
SURFACE_CELLS = 36
"""Along a mask's longest side."""


@dataclass(frozen=True)
class Case:
    title: str
    plane: np.ndarray
    """The axial slice where the manual mask is largest."""
    level: int
    masks: dict[tuple[str, str], Mask]
    """By reader and structure, in LPS order."""

    @classmethod
    def of(cls, title: str, volume: Volume, manual: Outlines, automatic: Outlines) -> Case:
        masks = {
            (reader, structure): mask.canonical()
            for reader, outlines in zip(READERS, (manual, automatic), strict=True)
            for structure in (LIVER, LESION)
            if (mask := outlines.whole(structure))
        }
        drawn = masks.get(("Manual", LESION)) or masks["Manual", LIVER]
        level = drawn.box[0].start + int(drawn.inside.sum(axis=(1, 2)).argmax())
        return cls(title, np.nan_to_num(volume.canonical().array[level].astype(np.float32)), level, masks)


def overlays(cases: list[Case]) -> Drawing:
    figure = Drawing((3.4 * len(cases), 3.2))
    for axes, case in zip(
        figure.subplots(1, len(cases), squeeze=False, gridspec_kw={"wspace": 0.04})[0], cases, strict=True
    ):
        _overlay(axes, case)
    handles = [Line2D([], [], color=colour) for colour in READERS.values()]
    figure.axes[0].legend(handles, READERS, loc="upper left", bbox_to_anchor=(0, 0), ncols=2)
    return figure


def surfaces(cases: list[Case]) -> Drawing:
    figure = Drawing((3.4 * len(cases), 5.4))
    shared = {"subplot_kw": {"projection": "3d"}, "gridspec_kw": {"wspace": 0, "hspace": 0.08}}
    for column, case in zip(figure.subplots(2, len(cases), squeeze=False, **shared).T, cases, strict=True):  # type: ignore[call-overload]
        meshes = {key: _triangles(mask) for key, mask in case.masks.items()}
        corners = np.concatenate(list(meshes.values())).reshape(-1, 3)
        for axes, (reader, colour) in zip(column, READERS.items(), strict=True):
            _frame(axes, corners.min(axis=0), corners.max(axis=0))
            axes.set_title(f"{case.title.partition(':')[0]}: {reader.lower()}", fontsize=9, y=0.97)
            for structure in (one for one in (LIVER, LESION) if (reader, one) in meshes):
                is_backdrop = structure == LIVER and any(name == LESION for _, name in meshes)
                shaded = Poly3DCollection(
                    meshes[reader, structure],
                    facecolors=GREY if is_backdrop else colour,
                    alpha=0.15 if is_backdrop else 1,
                    shade=True,
                    lightsource=LightSource(200, 35),
                    antialiased=False,
                    linewidths=0,
                    rasterized=True,
                )
                axes.add_collection3d(shaded)
    return figure


def _overlay(axes: Axes, case: Case) -> None:
    whole = (slice(case.level, case.level + 1), *(slice(0, length) for length in case.plane.shape))
    areas = {key: mask.to_array(whole)[0] for key, mask in case.masks.items()}
    # The window follows the outlined tissue, whatever the modality and its units.
    tissue = case.plane[ndimage.binary_dilation(np.any(list(areas.values()), axis=0), iterations=3)]
    low, high = np.percentile(tissue, (10, 99))
    width, height, _ = next(iter(case.masks.values())).grid.spacing
    margin = (high - low) / 2
    axes.imshow(case.plane, cmap="gray", vmin=low - margin, vmax=high + margin, aspect=height / width)
    for (reader, structure), area in areas.items():
        if area.any():
            axes.contour(area, [0.5], colors=READERS[reader], linewidths=1.2 if structure == LESION else 0.7)
    axes.set_title(case.title, fontsize=9)
    axes.set_axis_off()


def _frame(axes: Axes3D, low: np.ndarray, high: np.ndarray) -> None:
    """From the front and a little above, with both readers at one scale."""
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set_box_aspect(high - low, zoom=1.35)
    axes.view_init(elev=15, azim=-80)
    axes.set_axis_off()


def _triangles(mask: Mask) -> np.ndarray:
    """In millimetres. Cubic cells smooth the steps between thick slices, and keep the triangles few."""
    spacing = np.array(mask.grid.spacing[::-1])
    extent = np.multiply(mask.inside.shape, spacing)
    cell_mm = max(extent.max() / SURFACE_CELLS, spacing.min())
    shape = np.ceil(extent / cell_mm).astype(int)
    shares = np.pad(Resampling(mask.inside.shape, shape.tolist()).of(mask.inside), 1)
    vertices, faces, *_ = marching_cubes(shares, min(0.4, shares.max() / 2))
    indices = (vertices - 0.5) * mask.inside.shape / shape - 0.5
    return mask.grid.cropped(mask.box).to_points(indices[:, ::-1])[faces]
