"""What the store's files say of one another. A column whose name ends in "blob" names blobs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.errors import DamagedStoreError
from hccdata.store.schema import FeatureVersion, Model, Snapshot
from hccdata.store.store import Store

BLOB_COLUMNS = pl.selectors.matches("^(.+_)?blob$") & pl.selectors.string()


def scan(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def cells_in(files: Iterable[Path], columns: pl.selectors.Selector) -> set[str]:
    return {
        cell
        for file in files
        for column in scan(file).select(columns).collect()
        for cell in column.drop_nulls()
    }


def cells_of(store: Store, snapshots: Iterable[Snapshot], column: str, table: str | None = None) -> set[str]:
    """In the table of that name, else in any."""
    digests = {digest for one in snapshots for name, digest in one.tables.items() if table in (None, name)}
    return cells_in(map(store.tables.path, digests), pl.selectors.by_name(column, require_all=False))


def blobs_of(store: Store, snapshots: Sequence[Snapshot]) -> set[str]:
    """A training set is left out: its columns are named by users."""
    digests = {digest for one in snapshots for name, digest in one.tables.items() if name != "training_set"}
    weights = (
        weights_in(one.definition)
        for version in {one.feature_version for one in snapshots} - {None}
        for one in store.catalog.rows(FeatureVersion, id=version)
    )
    return cells_in(map(store.tables.path, digests), BLOB_COLUMNS).union(*weights)


def weights_in(definition: Mapping[str, Any]) -> set[str]:
    """The blobs of the segmenters that a feature set's resolved definition names."""
    of_scans = (one["weights"] for one in definition.get("segmenters", {}).values())
    return set(filter(None, [*of_scans, definition.get("nuclei_weights")]))


def digests_in_record(store: Store, model: Model) -> set[str]:
    """Those of its training set and of any weights, wherever in the record they stand."""
    return set(re.findall(r'"([0-9a-f]{64})"', store.blobs.get(model.blob).decode()))


@contextmanager
def explaining_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.ComputeError, FileNotFoundError):
        raise DamagedStoreError from None
