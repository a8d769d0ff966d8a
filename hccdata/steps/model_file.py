"""The file in which models travel: a ZIP archive of model.json and any segmenters' weights."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from hccdata.digests import digest_bytes
from hccdata.errors import DataError
from hccdata.models.plain import Plain
from hccdata.steps.model_record import ModelRecord
from hccdata.store.files import atomically
from hccdata.store.references import weights_in
from hccdata.store.tables.models import ATTRIBUTIONS, METRICS, SELECTIONS
from hccdata.store.tables.parts import PART_WEIGHTS
from hccdata.workspace.feature_set import FeatureSet

CONTENTS = "model.json"
MOST_JSON_BYTES, MOST_BYTES = 200_000_000, 1_000_000_000
AGGREGATES = {table.name: table for table in (METRICS, SELECTIONS, ATTRIBUTIONS, PART_WEIGHTS)}
"""The tables of a model's validation that hold nothing of any one patient."""
_NOT_OURS = "this is not a whole file from `hccdata export-model`"


class SharedModel(Plain):
    record: ModelRecord
    aggregates: dict[str, list[dict[str, Any]]]


class Contents(Plain):
    format: Literal[1] = 1
    study: str
    models: list[SharedModel] = Field(min_length=1, max_length=100)

    def segmenters(self) -> set[str]:
        """The digests of their weights."""
        features = [one.definition for model in self.models for one in model.record.features.values()]
        definitions = [FeatureSet.model_validate(one).model_dump() for one in features if one]
        return set().union(*map(weights_in, definitions))


def write_file(path: Path, contents: Contents, weights: Mapping[str, bytes]) -> None:
    members = {CONTENTS: contents.model_dump_json().encode()}
    members |= {_member(digest): content for digest, content in sorted(weights.items())}
    _check_sizes({name: len(content) for name, content in members.items()})
    with atomically(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            # Without a time, one model always gives one file.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_contents(path: Path) -> Contents:
    try:
        return Contents.model_validate_json(_read(path, [CONTENTS])[CONTENTS])
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise DataError("a later hccdata wrote it. Upgrade this one.") from None
        raise DataError(
            f"{_NOT_OURS}: at {'.'.join(map(str, first['loc']))!r:.200}, {first['msg']!r:.200}."
        ) from None
    except (TypeError, OverflowError):
        raise DataError(f"{_NOT_OURS}: an array holds something other than numbers.") from None


def read_weights(path: Path, digests: Iterable[str]) -> list[bytes]:
    members = _read(path, list(map(_member, digests)))
    if any(_member(digest_bytes(content)) != name for name, content in members.items()):
        raise DataError("a segmenter's weights have been altered. Ask for the file again.")
    return list(members.values())


def _member(digest: str) -> str:
    return f"weights/{digest}.safetensors"


def _read(path: Path, names: list[str]) -> dict[str, bytes]:
    """Nothing is unpacked to disk, and no other member is opened."""
    _check_sizes({path.name: path.stat().st_size})
    try:
        with zipfile.ZipFile(path) as archive:
            members = [archive.getinfo(name) for name in names]
            _check_sizes({one.filename: one.file_size for one in members})
            # The other methods unpack a block whole, whatever size the archive declares.
            if {one.compress_type for one in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise zipfile.BadZipFile
            return {one.filename: archive.open(one).read(one.file_size + 1) for one in members}
    except (zipfile.BadZipFile, KeyError, RuntimeError, ValueError, EOFError, zlib.error):
        raise DataError(f"{_NOT_OURS}. Ask for it again.") from None


def _check_sizes(sizes: Mapping[str, int]) -> None:
    if sizes.get(CONTENTS, 0) > MOST_JSON_BYTES or sum(sizes.values()) > MOST_BYTES:
        raise DataError("it is over the limit of 200 MB for models, or of 1 GB with their segmenters.")
