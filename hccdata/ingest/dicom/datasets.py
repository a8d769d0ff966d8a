"""Opens DICOM files with pydicom, and reads attributes alike from single and multi-frame ones."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hccdata.errors import DataError

if TYPE_CHECKING:
    from pydicom import Dataset

DAMAGED = "the DICOM file is cut short or damaged. Export or copy it again."


def has_preamble(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def is_dicom(head: bytes) -> bool:
    """By a file's first bytes. Old exports have no preamble, and start with group 2 or 8."""
    return has_preamble(head) or (head[:2] in (b"\x02\0", b"\x08\0") and head[3:4] == b"\0")


@contextmanager
def opened(path: Path | str, with_pixels: bool = True) -> Iterator[Dataset]:
    """pydicom parses lazily, so its warnings and errors, which may quote a name, are caught over the block."""
    import pydicom

    with warnings.catch_warnings(action="ignore"):
        try:
            dataset = pydicom.dcmread(path, force=True, stop_before_pixels=not with_pixels)
            dataset.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
            yield dataset
        except DataError:
            raise
        except Exception:
            raise DataError(DAMAGED) from None


def frame_attributes(dataset: Dataset, keywords: Sequence[str]) -> list[dict[str, Any]]:
    """For each frame, those of the attributes that the file, its shared groups or the frame's own give."""

    def given_in(item: Dataset) -> dict[str, Any]:
        return {keyword: value for keyword in keywords if (value := item.get(keyword)) not in (None, "")}

    def in_groups(groups: Dataset) -> dict[str, Any]:
        # Private groups repeat standard attributes, with other meanings.
        standard = (groups[tag] for tag in sorted(groups.keys()) if not tag.is_private)
        items = (group.value[0] for group in standard if group.VR == "SQ" and group.value)
        return {one.keyword: one.value for item in items for one in item if _is_wanted(one, keywords)}

    shared = given_in(dataset)
    for groups in dataset.get("SharedFunctionalGroupsSequence") or ():
        shared |= in_groups(groups)
    frames = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    return [shared | in_groups(groups) for groups in frames] or [shared]


def _is_wanted(element: Any, keywords: Sequence[str]) -> bool:
    return element.keyword in keywords and not element.is_empty
