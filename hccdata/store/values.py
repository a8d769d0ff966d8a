"""A feature version's values: Parquet rows keyed by fingerprint, which name no cohort and no patient.

Running steps add small parts. A commit folds them into the tail, and the tail into the base once it has
grown, so a query opens two files and adding a patient rewrites few rows.
"""

import uuid
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from pathlib import Path

import polars as pl
from filelock import FileLock

from hccdata.store.catalog import Catalog
from hccdata.store.files import atomically
from hccdata.store.item_numbers import ITEM
from hccdata.store.schema import ValueFile, now
from hccdata.store.sources import file_digest

MAX_TAIL_SHARE = 0.1


class FeatureValues:
    def __init__(self, version: str, store_folder: Path, catalog: Catalog, merge_lock: FileLock) -> None:
        self.version = version
        self._store_folder = store_folder
        self._catalog = catalog
        self._merge_lock = merge_lock

    def fingerprints(self) -> set[str]:
        """Those that have values, checkpoints included."""
        return {value for file in self._files() for value in self._fingerprints_in(file)}

    def schema(self) -> pl.Schema:
        return next((self._scan(file).collect_schema() for file in self._files()), pl.Schema())

    def read(self, fingerprints: pl.Series, columns: Sequence[str] = ("*",)) -> pl.DataFrame:
        return self.scan(fingerprints).select(columns).collect()

    def scan(self, fingerprints: pl.Series) -> pl.LazyFrame:
        """The merged rows of these fingerprints."""
        files = [self._scan(file) for file in self._files() if file.role != "part"]
        if not files:
            return pl.LazyFrame(schema={"fingerprint": pl.String})
        return pl.concat(files, how="diagonal_relaxed").filter(_among(fingerprints))

    def add(self, rows: pl.DataFrame) -> None:
        """Checkpoints rows. All the rows of a fingerprint come in one call. Any `ITEM` is moved past those in use."""
        with self._merge_lock if ITEM in rows.columns else nullcontext():
            if ITEM in rows.columns and (files := self._files()):
                used = pl.concat(self._scan(file).select(pl.col(ITEM).max()) for file in files).max()
                rows = rows.with_columns(pl.col(ITEM) + used.collect().item() + 1)
            part = self._write(rows.lazy(), "part")
            with self._catalog.writing() as session:
                session.add(part)

    def merge(self) -> None:
        """Makes the checkpoints visible to readers."""
        with self._merge_lock:
            files = sorted(self._files(), key=lambda file: ("base", "tail", "part").index(file.role))
            if all(file.role != "part" for file in files):
                return
            base_rows = sum(file.row_count for file in files if file.role == "base")
            into_base = sum(file.row_count for file in files) - base_rows > MAX_TAIL_SHARE * base_rows
            folded = [
                (file, rows)
                for file, rows in self._without_repeats(files)
                if into_base or file.role != "base"
            ]
            rows = pl.concat([rows for _, rows in folded], how="diagonal_relaxed")
            merged = self._write(rows, "base" if into_base else "tail")
            with self._catalog.writing() as session:
                session.add(merged)
                for file, _ in folded:
                    session.get_one(ValueFile, file.path).superseded_at = now()

    def remove(self, fingerprints: Collection[str]) -> None:
        """Writes each file that has any of them anew. The old one stays for its grace period."""
        goes = _among(pl.Series(list(fingerprints), dtype=pl.String))
        with self._merge_lock:
            for file in self._files():
                if (is_gone := self._fingerprints_in(file).to_frame().select(goes).to_series()).any():
                    kept = [] if is_gone.all() else [self._write(self._scan(file).filter(~goes), file.role)]
                    with self._catalog.writing() as session:
                        session.add_all(kept)
                        session.get_one(ValueFile, file.path).superseded_at = now()

    def _without_repeats(self, files: Sequence[ValueFile]) -> list[tuple[ValueFile, pl.LazyFrame]]:
        """Each file's rows, less those of the files before it: two runs may have computed the same item."""
        seen = pl.Series("fingerprint", [], pl.String)
        result = []
        for file in files:
            result.append((file, self._scan(file).filter(~_among(seen))))
            seen = pl.concat([seen, self._fingerprints_in(file)])
        return result

    def _fingerprints_in(self, file: ValueFile) -> pl.Series:
        return self._scan(file).select("fingerprint").unique().collect().to_series()

    def _files(self) -> list[ValueFile]:
        return self._catalog.rows(ValueFile, feature_version=self.version, superseded_at=None)

    def _scan(self, file: ValueFile) -> pl.LazyFrame:
        return pl.scan_parquet(self._store_folder / file.path, glob=False, hive_partitioning=False)

    def _write(self, rows: pl.LazyFrame, role: str) -> ValueFile:
        """As a stream, so that millions of rows are never in memory together."""
        path = f"features/{self.version}/{role}-{uuid.uuid4().hex[:16]}.parquet"
        with atomically(self._store_folder / path) as scratch:
            if ITEM in rows.collect_schema():
                # A long table's queries spend their time in decompressing, and its join needs statistics.
                rows.sink_parquet(scratch, compression="lz4", row_group_size=100_000)
            else:
                # Every query parses the footer, which for a wide table is mostly statistics, once per row group.
                rows.sink_parquet(scratch, statistics=False, row_group_size=250_000)
        digest = file_digest(self._store_folder / path)
        file = ValueFile(path=path, feature_version=self.version, role=role, row_count=0, digest=digest)
        file.row_count = self._scan(file).select(pl.len()).collect().item()
        return file


def _among(fingerprints: pl.Series) -> pl.Expr:
    return pl.col("fingerprint").is_in(fingerprints.implode())
