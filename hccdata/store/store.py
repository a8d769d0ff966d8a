"""The store of one workspace: commits snapshots and reads them back."""

from __future__ import annotations

import io
import uuid
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from sqlmodel import Session, col, select, update

from hccdata.digests import digest_of
from hccdata.store.blobs import Blobs
from hccdata.store.catalog import Catalog
from hccdata.store.schema import Attempt, FeatureVersion, Model, Snapshot, ValueFile, now
from hccdata.store.sources import SourceDigests

if TYPE_CHECKING:
    import polars as pl

    from hccdata.store.values import FeatureValues

GRACE_PERIOD = timedelta(days=7)
"""How long superseded files stay, for SQL clients that opened hcc.duckdb before."""


@dataclass
class Draft:
    """A snapshot that is yet to be committed."""

    tables: dict[str, pl.DataFrame]
    feature_version: FeatureVersion | None = None
    models: list[Model] = field(default_factory=list)
    row_count: int | None = None
    """By default, that of the first table."""
    computed: int = 0
    reused: int = 0
    failed: int = 0


class Store:
    def __init__(self, workspace_root: Path) -> None:
        self.folder = workspace_root / "store"
        self.lock_folder = self.folder / "locks"
        self.lock_folder.mkdir(parents=True, exist_ok=True)
        self.catalog = Catalog(self.folder / "catalog.sqlite", self.lock("catalog"))
        self.blobs = Blobs(self.folder / "blobs")
        self.tables = Blobs(self.folder / "tables", ".parquet")
        self.sources = SourceDigests(self.catalog, workspace_root)

    def lock(self, *subject: str) -> FileLock:
        return FileLock(self.lock_folder / ".".join(subject))

    def values(self, feature_version: str) -> FeatureValues:
        from hccdata.store.values import FeatureValues

        return FeatureValues(feature_version, self.folder, self.catalog, self.lock("values", feature_version))

    def current(self, cohort: str, stage: str, name: str) -> Snapshot | None:
        return next(
            iter(self.catalog.rows(Snapshot, cohort=cohort, stage=stage, name=name, replaced_at=None)), None
        )

    def attempt(self, cohort: str, stage: str, name: str) -> Attempt | None:
        return next(iter(self.catalog.rows(Attempt, cohort=cohort, stage=stage, name=name)), None)

    def read(self, snapshot: Snapshot, table: str) -> pl.DataFrame:
        return self.read_table(snapshot.tables[table])

    def schema(self, snapshot: Snapshot, table: str) -> pl.Schema:
        import polars as pl

        with self.tables.path(snapshot.tables[table]).open("rb") as file:
            return pl.scan_parquet(file).collect_schema()

    def read_table(self, digest: str) -> pl.DataFrame:
        import polars as pl

        return pl.read_parquet(self.tables.path(digest), glob=False, hive_partitioning=False)

    def commit(self, attempt: Attempt, draft: Draft, as_current: bool = True) -> Snapshot:
        """Writes and syncs the files, then records them in one transaction.

        A draft that equals the current snapshot returns it. Without `as_current`, the snapshot is kept
        beside the current one, for a model that needs an earlier feature version.
        """
        tables = {name: self.tables.put(_parquet(frame)) for name, frame in draft.tables.items()}
        version = draft.feature_version.id if draft.feature_version else None
        step: dict[str, Any] = {"cohort": attempt.cohort, "stage": attempt.stage, "name": attempt.name}
        snapshot = Snapshot(
            id=uuid.uuid4().hex[:12],
            **step,
            feature_version=version,
            digest=digest_of(version, tables),
            tables=tables,
            row_count=draft.row_count or next(iter(draft.tables.values())).height,
            computed=draft.computed,
            reused=draft.reused,
            failed=draft.failed,
        )
        with self.catalog.writing() as session:
            same = select(Snapshot).filter_by(**step, digest=snapshot.digest)
            if as_current:
                session.merge(attempt)
                same = same.filter_by(replaced_at=None)
            if existing := session.exec(same).first():
                return existing
            if as_current:
                session.exec(
                    update(Snapshot)
                    .filter_by(**step, replaced_at=None)
                    .values(replaced_at=snapshot.created_at)
                )
            else:
                snapshot.replaced_at = snapshot.created_at
            if draft.feature_version:
                session.merge(draft.feature_version)
            _replace_models(session, draft.models)
            session.add(snapshot)
        return snapshot

    def record(self, attempt: Attempt) -> None:
        with self.catalog.writing() as session:
            session.merge(attempt)

    def retire(self, cohort: str, stage: str, name: str) -> None:
        """Takes a step's result out of the current views, once nothing defines it. Its history stays."""
        step = {"cohort": cohort, "stage": stage, "name": name}
        if self.attempt(**step):
            with self.catalog.writing() as session:
                session.exec(update(Snapshot).filter_by(**step, replaced_at=None).values(replaced_at=now()))
                session.delete(session.get_one(Attempt, step))
                if stage == "models":
                    session.exec(update(Model).filter_by(study=name, cohort=cohort).values(is_current=False))

    def drop_superseded_files(self) -> None:
        with self.catalog.writing() as session:
            for file in session.exec(
                select(ValueFile).where(col(ValueFile.superseded_at) < now() - GRACE_PERIOD)
            ):
                (self.folder / file.path).unlink(missing_ok=True)
                session.delete(file)


def _replace_models(session: Session, models: list[Model]) -> None:
    for study in {model.study for model in models}:
        session.exec(update(Model).filter_by(study=study).values(is_current=False))
    for model in models:
        if earlier := session.get(Model, model.id):
            earlier.is_current = model.is_current
        else:
            session.add(model)


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    # Without the rechunk, equal tables could be split into different pages and get different digests.
    frame.rechunk().write_parquet(buffer)
    return buffer.getvalue()
