"""Reads an allow-list of tags from many files. No name, birth date or accession number is on it."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.errors import DataError
from hccdata.ingest.dicom.datasets import DAMAGED, frame_attributes, has_preamble, is_dicom, opened

if TYPE_CHECKING:
    from pydicom import Dataset

KEYWORDS = (
    "PatientID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID",
    "StudyDate", "SeriesDate", "Modality", "SeriesNumber", "SeriesDescription", "ImageType",
    "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing",
    "Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "NumberOfFrames",
    "InstanceNumber", "AcquisitionNumber", "AcquisitionTime", "TemporalPositionIdentifier", "TriggerTime",
    "EchoTime", "SequenceName",
    "Manufacturer", "ManufacturerModelName", "SliceThickness", "ContrastBolusAgent",
    "KVP", "XRayTubeCurrent", "ConvolutionKernel", "MagneticFieldStrength", "RepetitionTime", "FlipAngle",
)  # fmt: skip
_MULTI_FRAME_NAMES = {
    "FrameType": "ImageType",
    "FrameAcquisitionNumber": "AcquisitionNumber",
    "TemporalPositionIndex": "TemporalPositionIdentifier",
    "EffectiveEchoTime": "EchoTime",
}
_BINARY = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated")
_FREE_TEXT = ("PatientID", "SeriesDescription", "ContrastBolusAgent")
_SCHEMA: dict[str, Any] = dict.fromkeys(("file", "refused", "skipped", *KEYWORDS), pl.String) | {
    "frame": pl.Int64,
    "bytes": pl.Int64,
    "segments": pl.List(pl.Struct({"number": pl.Int64, "name": pl.String})),
    "references": pl.List(pl.String),
}

_HEAD_BYTES = 16_384
_LAST_TAG = 0x0028_0100
_TRANSFER_SYNTAX = 0x0002_0010
_IMPLICIT, _EXPLICIT = b"1.2.840.10008.1.2", b"1.2.840.10008.1.2.1"
_COMPRESSED = (b"1.2.840.10008.1.2.4.", b"1.2.840.10008.1.2.5")
_ARCHIVES = (".zip", ".tar", ".tgz", ".xz", ".7z", ".rar", ".iso")

Header = dict[str, Any]


def read_headers(files: Sequence[str]) -> pl.DataFrame:
    """A row per image frame, and one for any other file. `refused` or `skipped` says why one is of no use."""
    rows = [header | {"file": file} for file in files for header in _headers(file)]
    text = pl.col(KEYWORDS).str.strip_chars(" \0")
    return pl.DataFrame(rows, _SCHEMA).with_columns(pl.when(text != "").then(text))


def _headers(file: str) -> list[Header]:
    try:
        # A pipe would block, but its size is 0.
        if not (size := os.stat(file).st_size):  # noqa: PTH116
            return [{"skipped": "the file is empty."}]
        with io.FileIO(file) as stream:
            head = stream.read(_HEAD_BYTES)
        if file.upper().endswith("DICOMDIR"):
            return [{"skipped": "it is an index of other files."}]
        if not is_dicom(head):
            is_archive = file.lower().endswith(_ARCHIVES)
            return [{"skipped": "it is an archive. Unpack it." if is_archive else "it is not a DICOM file."}]
        if header := _ordinary_slice(head, size):
            return [header]
        with opened(file, with_pixels=False) as dataset:
            return [header | {"bytes": size} for header in _any_object(dataset)]
    except OSError as error:
        return [{"refused": f"it cannot be read: {error.strerror}."}]
    except DataError as error:
        return [{"refused": str(error)}]


def _ordinary_slice(head: bytes, size: int) -> Header | None:
    """The usual file, from pydicom's raw elements: building no Dataset and seeking in memory halves the time."""
    from pydicom.filereader import data_element_generator as elements

    if not has_preamble(head):
        return None
    keywords, stream = _keywords_by_tag(), io.BytesIO(head)
    stream.seek(132)
    try:
        [meta] = elements(
            stream, False, True, lambda tag, *_: tag >> 16 != 2, specific_tags=[_TRANSFER_SYNTAX]
        )
        syntax = meta.value.rstrip(b"\0 ")  # type: ignore[union-attr]
        if syntax not in (_IMPLICIT, _EXPLICIT) and not syntax.startswith(_COMPRESSED):
            return None
        found = elements(
            stream, syntax == _IMPLICIT, True, lambda tag, *_: tag.real > _LAST_TAG, specific_tags=[*keywords]
        )
        raw = {keywords[element.tag.real]: element.value or b"" for element in found}
        header: Header = {keyword: value.decode("latin-1") for keyword, value in raw.items()}
        for keyword in _FREE_TEXT:
            header[keyword] = _decoded(raw.get(keyword, b""), header.get("SpecificCharacterSet", ""))
        rows, columns, samples, bits = numbers = [int.from_bytes(raw[one], "little") for one in _BINARY]
    except Exception:
        return None
    is_whole = stream.tell() < len(head)
    if not is_whole or "ImagePositionPatient" not in raw or raw.get("NumberOfFrames", b"1").strip() != b"1":
        return None
    if not syntax.startswith(_COMPRESSED) and size < stream.tell() + rows * columns * samples * bits // 8:
        header["refused"] = DAMAGED
    return header | dict(zip(_BINARY, map(str, numbers), strict=True)) | {"frame": 0, "bytes": size}


@cache
def _keywords_by_tag() -> dict[Any, str]:
    from pydicom.datadict import tag_for_keyword

    return {tag_for_keyword(keyword): keyword for keyword in (*KEYWORDS, "SpecificCharacterSet")}


@lru_cache(maxsize=1024)
def _decoded(text: bytes, character_set: str) -> str:
    import warnings

    from pydicom.charset import convert_encodings, decode_bytes

    with warnings.catch_warnings(action="ignore"):
        return decode_bytes(text, convert_encodings(character_set.strip().split("\\")), set())


def _any_object(dataset: Dataset) -> list[Header]:
    header = _as_text({keyword: dataset.get(keyword) for keyword in KEYWORDS})
    sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    kind = getattr(sop_class, "name", "").removesuffix(" Storage")
    if segments := _segments(dataset):
        return [header | {"segments": segments, "references": sorted(set(_references(dataset)))}]
    if kind in ("Segmentation", "RT Structure Set"):
        return [header | {"refused": "the segmentation is cut short, or has no segment. Export it again."}]
    if "Rows" not in dataset:
        is_other_object = kind and "Image" not in kind
        return [
            header
            | ({"skipped": f"it holds no image ({kind})."} if is_other_object else {"refused": DAMAGED})
        ]
    if header["SamplesPerPixel"] not in (None, "1"):
        return [header]
    frames = frame_attributes(dataset, (*KEYWORDS, *_MULTI_FRAME_NAMES))
    if len(frames) != max(int(header["NumberOfFrames"] or 1), 1):
        return [header | {"skipped": "its frames have no positions, as those of a cine loop or dose map."}]
    return [
        _as_text(frame | {old: frame[new] for new, old in _MULTI_FRAME_NAMES.items() if new in frame})
        | {"frame": number}
        for number, frame in enumerate(frames)
    ]


def _as_text(values: dict[str, Any]) -> Header:
    """As the file spells them: several values are joined by backslashes."""

    def text(value: Any) -> str | None:
        is_multiple = isinstance(value, Sequence) and not isinstance(value, str | bytes)
        return None if value is None else "\\".join(map(str, value if is_multiple else [value]))

    return {keyword: text(value) for keyword, value in values.items()}


def _segments(dataset: Dataset) -> list[Header]:
    from hccdata.ingest.masks.dicom_seg import segment_names
    from hccdata.ingest.masks.rtstruct import structure_names

    names = segment_names(dataset) | structure_names(dataset)
    return [{"number": number, "name": name} for number, name in names.items()]


def _references(dataset: Dataset) -> Iterator[str]:
    """The UIDs of the series, images and frames of reference that a segmentation was drawn on."""
    from pydicom.datadict import keyword_for_tag

    # `iterall` would also parse every contour's coordinates.
    for keyword in map(keyword_for_tag, list(dataset.keys())):
        if keyword.endswith("Sequence"):
            for item in dataset.get(keyword) or ():
                yield from _references(item)
        elif keyword.endswith(("SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")):
            yield str(dataset.get(keyword))
