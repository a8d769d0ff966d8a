"""Tracing the closed outline round a point along which the stain falls off most."""

import numpy as np

from hccdata.kernels.compile import kernel, summing_kernel

RAYS = 32
SINES, COSINES = np.sin(np.arange(RAYS) * 2 * np.pi / RAYS), np.cos(np.arange(RAYS) * 2 * np.pi / RAYS)
SHORTEST_RAY, LONGEST_STEP = 2, 3
WIDTH = 32
STIFFNESS = 2.0
BARRED = np.float32(-1e6)
RUN_UP = RAYS // 4
"""A path that starts this many rays early and ends as many late all but closes, at a fraction of the exact cost."""


def _prices() -> np.ndarray:
    """Of coming to each radius by each step."""
    radii = np.arange(WIDTH)
    before = radii + np.arange(-LONGEST_STEP, LONGEST_STEP + 1)[:, None]
    prices = STIFFNESS * (before - radii) ** 2 / np.maximum(before * radii, 1)
    return np.where((before >= SHORTEST_RAY) & (before < WIDTH), prices, -BARRED).astype(np.float32)


PRICES = _prices()


@kernel
def trace(stain: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """For each row of y, x and reach, the y and x of a point on each ray."""
    outlines = np.empty((len(spots), RAYS, 2))
    for index in range(len(spots)):
        y, x, reach = spots[index, 0], spots[index, 1], int(spots[index, 2])
        # A spot is often a clump of chromatin to one side. A second look, from the middle, sees the far side better.
        radii = _best_path(_edges(stain, y, x, reach))
        weights = radii**3 * (2 / 3) / (radii**2).sum()
        y, x = y + (weights * SINES).sum(), x + (weights * COSINES).sum()
        radii = _best_path(_edges(stain, y, x, reach))
        for ray in range(RAYS):
            radius = (radii[ray - 1] + 2 * radii[ray] + radii[(ray + 1) % RAYS]) / 4
            outlines[index, ray, 0] = y + radius * SINES[ray]
            outlines[index, ray, 1] = x + radius * COSINES[ray]
    return outlines


@kernel
def edge_profiles(stain: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """For each outline: its mean sharpness, the mean and spread of the stain just inside it, and its area."""
    profiles, rim = np.empty((len(outlines), 4)), np.empty(RAYS)
    for index in range(len(outlines)):
        ys, xs = outlines[index, :, 0], outlines[index, :, 1]
        sharpness = perimeter = area = 0.0
        for ray in range(RAYS):
            down, right = (ys[(ray + 1) % RAYS] - ys[ray - 1]) / 2, (xs[(ray + 1) % RAYS] - xs[ray - 1]) / 2
            length = np.sqrt(down**2 + right**2)
            rim[ray] = _at(stain, ys[ray] + right / length, xs[ray] - down / length)
            outer = _at(stain, ys[ray] - right / length, xs[ray] + down / length)
            sharpness += length * _sharpness(rim[ray], outer)
            perimeter += length
            area += xs[ray] * down
        profiles[index] = sharpness / perimeter, rim.mean(), rim.std(), area
    return profiles


@summing_kernel
def _edges(stain: np.ndarray, y: float, x: float, reach: int) -> np.ndarray:
    """By ray and radius, how sharply the stain falls outwards. Out of reach, it is too low for any path to go there."""
    edges, along = np.full((RAYS, WIDTH), BARRED, np.float32), np.empty(reach + 2, np.float32)
    for ray in range(RAYS):
        for radius in range(SHORTEST_RAY - 1, reach + 2):
            along[radius] = _at(stain, y + radius * SINES[ray], x + radius * COSINES[ray])
        for radius in range(SHORTEST_RAY, reach + 1):
            edges[ray, radius] = _sharpness(along[radius - 1], along[radius + 1])
    return edges


@kernel
def _best_path(edges: np.ndarray) -> np.ndarray:
    """The radius on each ray that gathers most edge, less a price on the relative change from ray to ray."""
    turns = RAYS + 2 * RUN_UP
    # Rows of a fixed width with margins, and no record of choices, so that a turn is a few vector instructions.
    totals = np.zeros((turns + 1, WIDTH + 2 * LONGEST_STEP), np.float32)
    for turn in range(turns):
        for radius in range(WIDTH):
            best = BARRED
            for step in range(2 * LONGEST_STEP + 1):
                total = totals[turn, radius + step] - PRICES[step, radius]
                best = total if total > best else best
            totals[turn + 1, radius + LONGEST_STEP] = best + edges[turn % RAYS, radius]
    radii, radius = np.empty(RAYS), int(totals[turns, LONGEST_STEP:-LONGEST_STEP].argmax())
    for turn in range(turns - 1, RUN_UP - 1, -1):
        # The run-out is overwritten by the rays that it repeats.
        radii[turn % RAYS] = radius
        best, chosen = BARRED, LONGEST_STEP
        for step in range(2 * LONGEST_STEP + 1):
            total = totals[turn, radius + step] - PRICES[step, radius]
            if total > best:
                best, chosen = total, step
        radius += chosen - LONGEST_STEP
    return radii


@kernel
def _sharpness(inner: float, outer: float) -> float:
    """A root, so that a faint edge all the way round beats a strong one along a part."""
    return np.copysign(np.sqrt(abs(inner - outer)), inner - outer)


@summing_kernel
def _at(stain: np.ndarray, y: float, x: float) -> float:
    """Bilinear interpolation. Beyond the picture, its border goes on."""
    last_row, last_column = stain.shape[0] - 1, stain.shape[1] - 1
    y, x = min(max(y, 0.0), last_row), min(max(x, 0.0), last_column)
    row, column = int(y), int(x)
    below, beside = min(row + 1, last_row), min(column + 1, last_column)
    upper = stain[row, column] + (x - column) * (stain[row, beside] - stain[row, column])
    lower = stain[below, column] + (x - column) * (stain[below, beside] - stain[below, column])
    return upper + (y - row) * (lower - upper)
