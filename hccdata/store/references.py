"""What the store's files say of one another. A column whose name ends in "blob" names blobs."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from hccdata.store.schema import Model, Snapshot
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


def blobs_of(store: Store, snapshots: Iterable[Snapshot]) -> set[str]:
    """A training set is left out: its columns are named by users."""
    digests = {digest for one in snapshots for name, digest in one.tables.items() if name != "training_set"}
    return cells_in(map(store.tables.path, digests), BLOB_COLUMNS)


def digests_in_record(store: Store, model: Model) -> set[str]:
    """Those of its training set and of any weights, wherever in the record they stand."""
    return set(re.findall(r'"([0-9a-f]{64})"', store.blobs.get(model.blob).decode()))
