"""The five texture classes of one discretised image."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hccdata.features.radiomics import (
    cooccurrence,
    directional,
    groups,
    neighbourhoods,
    tone_difference,
    zones,
)
from hccdata.features.radiomics.catalog import FEATURES, GROUP_NAMES
from hccdata.features.radiomics.grey_levels import MAX_BINS, GreyLevels
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.maximal_correlation import maximal_correlation
from hccdata.features.radiomics.params import Setting

_NORM_ORDERS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


def features(
    grey: GreyLevels, lattice: Lattice, setting: Setting, enabled: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each enabled class with its features by name."""
    ranks, levels, positions, stretches = grey.ranks, grey.levels, lattice.positions, lattice.stretches
    if "glcm" in enabled or "glrlm" in enabled:
        yield from _directional(grey, lattice, setting, enabled)
    if "glszm" in enabled:
        yield (
            "glszm",
            _named("glszm", groups.features(*zones.size_zones(ranks, lattice, len(levels)), levels)),
        )
    if "gldm" in enabled:
        tolerance, most = np.uint16(min(setting.gldm_a, MAX_BINS)), 2 * len(lattice.offsets)
        similar = neighbourhoods.similar_counts(grey.on_lattice, stretches, lattice.offsets, tolerance)
        dependences = neighbourhoods.dependences(ranks, positions, similar, len(levels), most)
        yield "gldm", _named("gldm", groups.features(dependences, np.arange(1, most + 2), levels))
    if "ngtdm" in enabled:
        around = neighbourhoods.sums(grey.on_lattice, stretches, lattice.offsets)
        differences = neighbourhoods.tone_differences(
            ranks, levels, positions, around, lattice.neighbour_counts
        )
        yield "ngtdm", _named("ngtdm", tone_difference.features(differences, grey.counts, levels))


def _directional(
    grey: GreyLevels, lattice: Lattice, setting: Setting, enabled: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Co-occurrence and run-length features: the mean over directions, or those of the matrices' weighted sum."""
    lengths = np.arange(1, max(lattice.region.inside.shape) + 1)
    is_symmetric, with_mcc = setting.symmetricalGLCM, "MCC" in enabled.get("glcm", ())

    def features_of(family: str, matrix: np.ndarray) -> tuple[float, ...]:
        if family == "glrlm":
            return groups.features(matrix, lengths, grey.levels)
        mcc = maximal_correlation(matrix, is_symmetric) if with_mcc else np.nan
        return *cooccurrence.features(matrix, grey.levels, is_symmetric), mcc

    rows: dict[str, list[tuple[float, ...]]] = {
        family: [] for family in ("glcm", "glrlm") if family in enabled
    }
    merged: dict[str, np.ndarray] = {}
    for offset, step_mm, families in lattice.directions:
        if wanted := rows.keys() & families:
            pairs, runs = directional.pairs_and_runs(
                grey.ranks,
                lattice.positions,
                lattice.stretches,
                offset,
                len(grey.levels),
                len(lengths),
                is_symmetric,
            )
        for family in wanted:
            matrix = pairs if family == "glcm" else runs
            if setting.weightingNorm:
                merged[family] = merged.get(family, 0.0) + matrix * _weight(
                    family, step_mm, setting.weightingNorm
                )
            else:
                rows[family].append(features_of(family, matrix))
    for family, matrix in merged.items():
        rows[family] = [features_of(family, matrix)] if matrix.any() else []
    for family, by_direction in rows.items():
        yield (
            family,
            _named(family, [sum(values) / len(values) for values in zip(*by_direction, strict=True)]),
        )


def _weight(family: str, step_mm: np.ndarray, norm: str) -> float:
    """A pair counts less the further apart it is, and a run counts by the length of its step."""
    if norm == "no_weighting":
        return 1.0
    length = float(np.linalg.norm(step_mm, _NORM_ORDERS[norm]))
    return float(np.exp(-(length**2))) if family == "glcm" else length


def _named(family: str, values: Sequence[float]) -> dict[str, float]:
    names = GROUP_NAMES.get(family, FEATURES[family])
    return {name: value for name, value in zip(names, values or [np.nan] * len(names), strict=True) if name}
