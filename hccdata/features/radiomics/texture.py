"""The five texture classes of one discretised image."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hccdata.features.radiomics import cooccurrence, groups, matrices, tone_difference
from hccdata.features.radiomics.catalog import FEATURES, GROUP_NAMES
from hccdata.features.radiomics.grey_levels import GreyLevels
from hccdata.features.radiomics.lattice import Lattice


def features(
    grey: GreyLevels, lattice: Lattice, enabled: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each enabled class with its features by name."""
    ranks, levels, positions = grey.ranks, grey.levels, lattice.positions
    if "glcm" in enabled or "glrlm" in enabled:
        yield from _directional(grey, lattice, enabled)
    if "glszm" in enabled or "gldm" in enabled:
        equal = matrices.equal_neighbours(ranks, lattice.offsets)
        if "glszm" in enabled:
            zones = matrices.size_zones(ranks, positions, lattice.offsets, equal, len(levels))
            yield "glszm", _named("glszm", groups.features(*zones, levels))
        if "gldm" in enabled:
            dependences = matrices.dependences(ranks, positions, equal, len(levels))
            yield "gldm", _named("gldm", groups.features(dependences, np.arange(1, 28), levels))
    if "ngtdm" in enabled:
        differences = matrices.tone_differences(ranks, levels, positions, lattice.offsets)
        yield "ngtdm", _named("ngtdm", tone_difference.features(differences, grey.counts, levels))


def _directional(
    grey: GreyLevels, lattice: Lattice, enabled: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Co-occurrence and run-length features, each the mean over the directions that the region spans."""
    by_direction: dict[str, list[tuple[float, ...]]] = {"glcm": [], "glrlm": []}
    lengths = np.arange(1, max(lattice.inside.shape) + 1)
    with_mcc = "MCC" in enabled.get("glcm", ())
    for offset, has_pairs, has_runs in zip(lattice.offsets, lattice.has_pairs, lattice.has_runs, strict=True):
        pairs, runs = matrices.pairs_and_runs(
            grey.ranks, lattice.positions, offset, len(grey.levels), len(lengths)
        )
        if has_pairs and "glcm" in enabled:
            mcc = cooccurrence.maximal_correlation(pairs) if with_mcc else np.nan
            by_direction["glcm"].append((*cooccurrence.features(pairs, grey.levels), mcc))
        if has_runs and "glrlm" in enabled:
            by_direction["glrlm"].append(groups.features(runs, lengths, grey.levels))
    for family, rows in by_direction.items():
        if family in enabled:
            yield family, _named(family, np.mean(rows, axis=0).tolist() if rows else None)


def _named(family: str, values: Sequence[float] | None) -> dict[str, float]:
    names = GROUP_NAMES.get(family, FEATURES[family])
    return {name: value for name, value in zip(names, values or [np.nan] * len(names), strict=True) if name}
