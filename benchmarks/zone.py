"""How the zone of transition follows a known blur, and how little a misplaced contour moves it."""

import numpy as np

from benchmarks.edge_phantoms import dice, edge_phantom
from hccdata.errors import DataError
from hccdata.segmentation.zone import zone_of_transition
from hccdata.workspace.zone import ZoneSettings

SEEDS = range(1000, 1060)
CONTRASTS_AND_NOISES = ((60, 10), (40, 10), (30, 15))
OFF_MM = 2


def accuracy(
    seed: int, contrast: float, noise: float, settings: ZoneSettings | None = None
) -> tuple[float, float]:
    """The correlation of width and blur, and the worst Dice of a contour that is grown, shrunk or moved."""
    phantom = edge_phantom(seed, contrast, noise)
    moved_mm = (OFF_MM * np.sin(seed), OFF_MM * np.cos(seed))
    contours = phantom.drawn(), phantom.drawn(OFF_MM), phantom.drawn(-OFF_MM), phantom.drawn(0, moved_mm)
    zone, *others = (zone_of_transition(phantom.volume, drawn, None, settings) for drawn in contours)
    return phantom.width_correlation(zone), min(dice(zone, other) for other in others)


def fails_unseen(seed: int) -> bool:
    phantom = edge_phantom(seed, contrast=0)
    try:
        zone_of_transition(phantom.volume, phantom.drawn())
    except DataError:
        return True
    return False


def main() -> None:
    for contrast, noise in CONTRASTS_AND_NOISES:
        correlation, overlap = np.transpose([accuracy(seed, contrast, noise) for seed in SEEDS])
        print(
            f"Zone, contrast {contrast} HU, noise {noise} HU, {len(SEEDS)} phantoms: width follows blur with a median r of "
            f"{np.median(correlation):.3f} (mean {correlation.mean():.3f}, {np.mean(correlation >= 0.9):.0%} at 0.9 or more); "
            f"contours {OFF_MM} mm off give Dice {overlap.mean():.3f}, at worst {overlap.min():.3f}"
        )
    print(f"Lesions without any contrast that fail: {np.mean([fails_unseen(seed) for seed in SEEDS]):.0%}")
