"""Chooses among the named segments of a file."""

from collections.abc import Sequence
from typing import NamedTuple

from hccdata.errors import DataError, some_of

Label = int | str
"""A segment's value or number, or its name."""


class Segment(NamedTuple):
    number: int
    name: str
    layer: int = 0


def chosen(segments: Sequence[Segment], label: Label | None, besides: Label | None = None) -> Segment:
    """Without a label, the only segment that there is `besides` another."""
    if not segments:
        raise DataError("the mask is empty: it has no segment. Check that the segmentation was saved.")
    listed = some_of(f'{one.number} "{one.name}"' for one in segments)
    if label is None:
        fitting = [one for one in segments if besides is None or not _fits(one, besides)]
    else:
        fitting = [one for one in segments if _fits(one, label)]
    if len(fitting) == 1:
        return fitting[0]
    if label is None:
        raise DataError(f'the mask has several labels ({listed}). Name one in a "label" column.')
    if fitting:
        raise DataError(
            f"the label {label} fits several segments of {listed}. Give a name or number that fits one."
        )
    raise DataError(f"the mask has no label {label}, only {listed}.")


def _fits(segment: Segment, label: Label) -> bool:
    return segment.number == label if isinstance(label, int) else segment.name.casefold() == label.casefold()
