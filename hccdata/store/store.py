"""The store of one workspace: commits snapshots and reads them back."""

from __future__ import annotations

import fcntl
import io
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from sqlmodel import Session, col, select, update

from hccdata.digests import digest_of
from hccdata.errors import DamagedStoreError
from hccdata.store.blobs import Blobs
from hccdata.store.catalog_place import open_catalog
from hccdata.store.current_models import RETIRED, decide, decision, take_over
from hccdata.store.schema import Attempt, Decision, FeatureVersion, Model, Snapshot, ValueFile, now
from hccdata.store.sources import SourceDigests
from hccdata.workspace.folder import WorkspaceFolder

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
    """Those that are `is_current` take over from the study's others."""
    decisions: list[Decision] = field(default_factory=list)
    row_count: int | None = None
    """By default, that of the first table."""
    computed: int = 0
    reused: int = 0
    failed: int = 0


class Store:
    def __init__(self, workspace: WorkspaceFolder) -> None:
        self.folder = workspace.root / "store"
        self.lock_folder = self.folder / "locks"
        self.lock_folder.mkdir(parents=True, exist_ok=True)
        self.blobs = Blobs(self.folder / "blobs")
        self.tables = Blobs(self.folder / "tables", ".parquet")
        self.catalog = open_catalog(
            self.folder, workspace.settings.catalog, self.tables, self.lock("catalog")
        )
        self.sources = SourceDigests(self.catalog, workspace.root)

    @contextmanager
    def in_use(self, alone: bool = False, waiting: Callable[[str], None] | None = None) -> Iterator[None]:
        """Steps share the store. Whatever removes files waits to be `alone`, or it would take their unrecorded ones."""
        mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        path = self.lock_folder / "in-use"
        # A read-only backup can be verified too.
        with path.open("r" if path.exists() and not alone else "a+") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                if waiting:
                    waiting("Waiting for the steps that are running.")
                fcntl.flock(file, mode)
            yield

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

        try:
            return pl.read_parquet(self.tables.path(digest), glob=False, hive_partitioning=False)
        except (pl.exceptions.ComputeError, FileNotFoundError):
            raise DamagedStoreError from None

    def write_table(self, frame: pl.DataFrame) -> str:
        buffer = io.BytesIO()
        # Without the rechunk, equal tables could be split into different pages and get different digests.
        frame.rechunk().write_parquet(buffer)
        return self.tables.put(buffer.getvalue())

    def commit(self, attempt: Attempt, draft: Draft, as_current: bool = True) -> Snapshot:
        """Writes and syncs the files, then records them in one transaction.

        A draft that equals the current snapshot returns it. Without `as_current`, the snapshot is kept
        beside the current one, for a model that needs an earlier feature version.
        """
        tables = {name: self.write_table(frame) for name, frame in draft.tables.items()}
        version = draft.feature_version.id if draft.feature_version else None
        step: dict[str, Any] = {"cohort": attempt.cohort, "stage": attempt.stage, "name": attempt.name}
        snapshot = Snapshot(
            id=uuid.uuid4().hex[:12],
            **step,
            feature_version=version,
            digest=digest_of(version, tables),
            tables=tables,
            inputs=attempt.inputs,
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
            decide(session, draft.decisions, snapshot.created_at)
            if existing := next((one for one in session.exec(same).all() if one.tables), None):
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
            _replace_models(session, draft.models, snapshot.created_at)
            session.add(snapshot)
        return snapshot

    def record(self, attempt: Attempt) -> None:
        with self.catalog.writing() as session:
            session.merge(attempt)

    def retire(self, cohort: str, stage: str, name: str, keep_models: bool = False) -> None:
        """Takes a step's result out of the current views, once nothing defines it. Its history stays."""
        step = {"cohort": cohort, "stage": stage, "name": name}
        if self.attempt(**step):
            with self.catalog.writing() as session:
                session.exec(update(Snapshot).filter_by(**step, replaced_at=None).values(replaced_at=now()))
                session.delete(session.get_one(Attempt, step))
                if stage == "models" and not keep_models:
                    current = session.exec(
                        select(Model).filter_by(study=name, cohort=cohort, is_current=True)
                    )
                    reason = "no study's file trains it on its cohort any more"
                    decide(session, [decision(one, RETIRED, reason) for one in current], now())

    def drop_superseded_files(self, grace: timedelta) -> None:
        with self.catalog.writing() as session:
            for file in session.exec(select(ValueFile).where(col(ValueFile.superseded_at) < now() - grace)):
                (self.folder / file.path).unlink(missing_ok=True)
                session.delete(file)


def _replace_models(session: Session, models: list[Model], at: datetime) -> None:
    session.add_all(
        Model.model_validate(one, update={"is_current": False})
        for one in models
        if not session.get(Model, one.id)
    )
    if current := [model for model in models if model.is_current]:
        take_over(session, current[0].study, current, at)
