"""Finds and removes what nothing needs. The caller has the store to itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
from sqlmodel import col, delete, update

from hccdata.store.publish import drop_expired, publish
from hccdata.store.references import BLOB_COLUMNS, blobs_of, cells_in, cells_of, digests_in_record, scan
from hccdata.store.schema import FeatureVersion, Model, Snapshot, Tag, Tenure, ValueFile
from hccdata.store.store import Store


@dataclass(frozen=True)
class Garbage:
    snapshots: list[Snapshot]
    """They lose their tables, and stay listed."""
    models: list[Model]
    values: dict[str, set[str]]
    """Fingerprints, by feature version or cache."""
    files: list[Path]

    def __bool__(self) -> bool:
        return bool(self.snapshots or self.models or self.values or self.files)

    def remove(self, store: Store, grace: timedelta) -> None:
        """Each kind of file goes once nothing names it, so a crash leaves only what the next call removes.

        And no later, since the disk may be too full for the next write.
        """
        self._unlink(store.folder / "features")
        drop_expired(store, grace)
        with store.catalog.writing() as session:
            for snapshot in self.snapshots:
                session.exec(update(Snapshot).filter_by(id=snapshot.id).values(tables={}))
            for model in self.models:
                session.exec(delete(Model).where(col(Model.id) == model.id))
        self._unlink(store.tables.folder)
        for version, fingerprints in self.values.items():
            store.values(version).remove(fingerprints)
        self._unlink(store.blobs.folder)
        publish(store, grace)

    def _unlink(self, folder: Path) -> None:
        for file in self.files:
            if file.is_relative_to(folder):
                file.unlink(missing_ok=True)


def find_garbage(store: Store, replaced_before: datetime, keep_checkpoints: bool = True) -> Garbage:
    """What was replaced later stays, for SQL clients that still have it open and for queries of the past."""
    everything = [one for one in store.catalog.rows(Snapshot) if one.tables]
    snapshots, models = _needed(store, everything, replaced_before)
    named = {digest for model in models for digest in (model.blob, *digests_in_record(store, model))}
    snapshots = _with_their_sources(store, everything, snapshots, named)

    value_files = store.catalog.rows(ValueFile)
    live = [file for file in value_files if file.superseded_at is None]
    checkpoints = [file for file in live if file.role == "part" and keep_checkpoints]
    blobs = (
        named
        | blobs_of(store, snapshots)
        | cells_in((store.folder / one.path for one in checkpoints), BLOB_COLUMNS)
    )
    wanted = {
        *map(store.blobs.path, blobs),
        *(store.tables.path(digest) for one in snapshots for digest in (*one.tables.values(), *named)),
        *(
            store.folder / file.path
            for file in value_files
            if (file.superseded_at or datetime.max) >= replaced_before
        ),
    }
    stored = (
        file for folder in ("blobs", "tables", "features") for file in (store.folder / folder).glob("*/*")
    )
    kept_ids = {one.id for one in snapshots} | {one.id for one in models}
    return Garbage(
        [one for one in everything if one.id not in kept_ids],
        [one for one in store.catalog.rows(Model) if one.id not in kept_ids],
        _idle_values(store, [file for file in live if file not in checkpoints], snapshots, blobs),
        sorted(set(stored) - wanted),
    )


def _needed(
    store: Store, snapshots: Sequence[Snapshot], replaced_before: datetime
) -> tuple[list[Snapshot], list[Model]]:
    """A model that was ever current can be rolled back to. It keeps those that it was compared with."""
    tags, models = store.catalog.rows(Tag), store.catalog.rows(Model)
    tagged = {name for tag in tags for name in (*tag.snapshot_ids, *tag.model_ids)}
    served = {tenure.model_id for tenure in store.catalog.rows(Tenure)}
    roots = tagged | {
        one.id for one in models if one.is_current or (one.id in served and not one.needs_retraining)
    }
    made = {one.id: cells_of(store, [one], "model_id") for one in snapshots if one.stage == "models"}
    kept = [
        one
        for one in snapshots
        if (one.replaced_at or datetime.max) >= replaced_before or roots & {one.id, *made.get(one.id, ())}
    ]
    wanted = roots.union(*(made.get(one.id, ()) for one in kept))
    trained_here = set().union(*made.values())
    return kept, [one for one in models if one.id in wanted or one.id not in trained_here]


def _with_their_sources(
    store: Store, everything: Sequence[Snapshot], kept: Sequence[Snapshot], named: set[str]
) -> list[Snapshot]:
    """Also the snapshots that hold what a model's record names, and those in the lineage of any that is kept."""

    def is_named(one: Snapshot) -> bool:
        return bool(
            named & {*one.tables.values(), *(blobs_of(store, [one]) if one.stage == "segmenters" else ())}
        )

    ids = {one.id for one in kept}
    ids |= {one.id for one in everything if one.id not in ids and is_named(one)}
    ids |= cells_of(store, [one for one in everything if one.id in ids], "snapshot_id")
    return [one for one in everything if one.id in ids]


def _idle_values(
    store: Store, files: Sequence[ValueFile], snapshots: Sequence[Snapshot], blobs: set[str]
) -> dict[str, set[str]]:
    """Of a feature version, the rows in no snapshot. Of a cache, those that name a blob which goes."""
    used = {
        version.id: cells_of(
            store, [one for one in snapshots if one.feature_version == version.id], "fingerprint", "members"
        )
        for version in store.catalog.rows(FeatureVersion)
    }
    idle: dict[str, set[str]] = defaultdict(set)
    for file in files:
        rows = scan(store.folder / file.path)
        if file.feature_version in used:
            is_idle = ~pl.col("fingerprint").is_in(list(used[file.feature_version]))
        else:
            is_idle = pl.any_horizontal(
                False, BLOB_COLUMNS.as_expr().is_in(list(blobs)).not_().fill_null(False)
            )
        idle[file.feature_version].update(
            rows.filter(is_idle).select("fingerprint").unique().collect().to_series()
        )
    return {version: fingerprints for version, fingerprints in idle.items() if fingerprints}
