"""Splits a series that passes over the same anatomy several times into its parts: phases, or echoes."""

import numpy as np
import polars as pl

from hccdata.errors import DataError

# Parts are numbered by the first of these that tells them apart, so time comes first.
TELLING_TAGS = (
    "SeriesNumber",
    "TemporalPositionIdentifier",
    "AcquisitionNumber",
    "TriggerTime",
    "AcquisitionTime",
    "EchoTime",
    "ImageType",
    "SequenceName",
    "ConvolutionKernel",
    "KVP",
    "SeriesDescription",
)
# Fewer slices in even steps may be chance, in a series whose numbers were shuffled.
SHORTEST_SWEEP = 5


def parts_of(slices: pl.DataFrame) -> list[pl.DataFrame]:
    """Each part has one slice per level, in order of height."""
    passes = _passes(slices)
    if passes == 1:
        return _staggered(slices) or [slices]
    for tag in TELLING_TAGS:
        if 1 < slices[tag].n_unique() <= passes:
            groups = _grouped(slices, tag)
            # A tag that merely cuts the series into slabs leaves each with as many passes as before.
            if sum(map(_passes, groups)) == passes:
                return [part for group in groups for part in parts_of(group)]
    return _by_order(slices, passes)


def _passes(slices: pl.DataFrame) -> int:
    return int(np.bincount(slices["level"].to_numpy()).max())


def _grouped(slices: pl.DataFrame, tag: str) -> list[pl.DataFrame]:
    by_value = [pl.col(tag).cast(pl.Float64, strict=False), tag, "height"]
    return slices.sort(by_value).partition_by(tag)


def _staggered(slices: pl.DataFrame) -> list[pl.DataFrame] | None:
    """CT phases whose slices fall between each other's. In MR, that is one volume in several breath-holds."""
    if slices["Modality"][0] != "CT":
        return None
    in_order = slices.sort("instance", "frame")
    slices = in_order.with_columns(sweep=_sweeps(in_order["height"].to_numpy())).sort("height")
    for tag in ("AcquisitionNumber", "sweep"):
        counts = slices[tag].unique_counts()
        if slices[tag].rle().len() > 2 * counts.len() and (counts >= SHORTEST_SWEEP).all():
            return _grouped(slices, tag)
    return None


def _by_order(slices: pl.DataFrame, passes: int) -> list[pl.DataFrame]:
    if slices["AcquisitionTime"].null_count() == 0 and _is_key(slices, "level", "AcquisitionTime"):
        ordered = slices.sort("AcquisitionTime", "instance", "frame")
    elif _is_key(slices, "instance", "frame"):
        ordered = slices.sort("instance", "frame")
    else:
        raise DataError(
            f"it has {passes} slices at one position, and neither tags nor instance numbers tell them apart. "
            "If it was exported twice, remove one copy; else export each phase as its own series."
        )
    if slices.height == passes * slices["level"].n_unique():
        numbered = ordered.with_columns(part=pl.int_range(pl.len()).over("level"))
    else:
        numbered = ordered.with_columns(part=_sweeps(ordered["height"].to_numpy()))
    parts = numbered.sort("part", "height").partition_by("part")
    if len(parts) != passes or any(_passes(part) > 1 for part in parts):
        raise DataError(
            f"it has up to {passes} slices at one position, which do not form {passes} whole phases: "
            "a slice may be missing. Export the whole series again."
        )
    return parts


def _is_key(slices: pl.DataFrame, *columns: str) -> bool:
    return slices.n_unique(columns) == slices.height


def _sweeps(heights: np.ndarray) -> pl.Series:
    """Numbers the runs of equal steps, for phases that cover different lengths."""
    numbers, stride = [0], None
    for step in np.diff(heights):
        continues = stride is None or abs(step - stride) < abs(stride) / 2
        numbers.append(numbers[-1] + (not continues))
        stride = step if continues else None
    return pl.Series(numbers)
