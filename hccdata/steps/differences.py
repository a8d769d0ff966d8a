"""What differs between two states of the store, snapshots, feature versions or models, and why."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from hccdata.errors import DefinitionError
from hccdata.steps import feature_sets
from hccdata.steps.changes import Change, changed_files, changed_keys, changed_rows
from hccdata.steps.stored_models import made_in
from hccdata.store.moments import AsOf, Moment, moment_of, time_of
from hccdata.store.references import scan
from hccdata.store.schema import FeatureVersion, Model, Snapshot, Tag
from hccdata.store.store import Store
from hccdata.store.tables.models import METRICS
from hccdata.store.tables.provenance import SOURCES
from hccdata.store.tables.training_sets import LINEAGE
from hccdata.store.tags import NOW
from hccdata.workspace.durations import describe

_NOUNS = {Snapshot: "snapshot", FeatureVersion: "feature version", Model: "model", Moment: "tag or time"}
# Where a snapshot lists the files that it was made from.
_FILE_TABLES = (SOURCES.name, "feature_inputs", "training_lineage", LINEAGE.name)
_BOOKKEEPING = {*_FILE_TABLES, "members", "numbered_members"}


class Difference(NamedTuple):
    subject: str
    change: str
    items: list[str]


def differences(store: Store, old: AsOf, new: AsOf | None) -> Iterator[Difference]:
    before = _named(store, old)
    after = _successor(store, before) if new is None else _named(store, new)
    if type(before) is not type(after):
        raise DefinitionError(
            f'"{old}" is a {_NOUNS[type(before)]} and "{new}" a {_NOUNS[type(after)]}. Name two of a kind.'
        )
    pairs = _pairs(before, after) if isinstance(before, Moment) else [(before, after)]
    for one, other in pairs:
        ids = " to ".join(side.id if side else "none" for side in (one, other))
        subject = f"{_title(other or one)}: {ids}"
        if not (one and other):
            yield Difference(subject, "added" if other else "removed", [])
        elif one.id != other.id:
            changes = _compared(store, one, other)
            yield from (Difference(subject, *change) for change in changes if change.items)


def _compared(store: Store, old: Any, new: Any) -> Iterator[Change]:
    if isinstance(old, FeatureVersion):
        return _of_versions(old, new)
    return _of_models(store, old, new) if isinstance(old, Model) else _of_snapshots(store, old, new)


def _named(store: Store, name: AsOf) -> Any:
    with store.catalog.reading() as session:
        if isinstance(name, str) and not session.get(Tag, name):
            for kind in (Snapshot, FeatureVersion, Model):
                if found := session.get(kind, name):
                    return found
            if name == NOW:
                return moment_of(session, None)
            if (
                len(name) == len("0123456789ab")
                and not set(name) - set("0123456789abcdef")
                and not time_of(name)
            ):
                raise DefinitionError(
                    f'No snapshot, feature version or model has the id "{name}". See the views `snapshots` and `models`.'
                )
        return moment_of(session, name)


def _successor(store: Store, old: Any) -> Any:
    """What stands in its place now."""
    if isinstance(old, Moment):
        return _named(store, NOW)
    if isinstance(old, Model):
        found: list[Any] = store.catalog.rows(
            Model, study=old.study, horizon_days=old.horizon_days, is_current=True
        )
    elif isinstance(old, Snapshot):
        found = [store.current(old.cohort, old.stage, old.name)]
    else:
        users = store.catalog.rows(Snapshot, feature_version=old.id)
        present = (store.current(one.cohort, one.stage, one.name) for one in users)
        found = [_named(store, one.feature_version) for one in present if one and one.feature_version]
    if not any(found):
        raise DefinitionError(
            f"Nothing current has taken the place of {old.id}. Name a second {_NOUNS[type(old)]}."
        )
    return next(filter(None, found))


def _pairs(before: Moment, after: Moment) -> list[tuple[Any, Any]]:
    """The models themselves say more than their snapshots, and a report says nothing new."""

    def current(moment: Moment) -> dict[str, Any]:
        snapshots = [
            one
            for one in moment.snapshots
            if not one.replaced_at and one.stage not in ("models", "promotions", "reports")
        ]
        return {_title(one): one for one in (*snapshots, *(one for one in moment.models if one.is_current))}

    old, new = current(before), current(after)
    pairs: list[tuple[Any, Any]] = [(old.get(title), new.get(title)) for title in old | new]
    return sorted(pairs, key=lambda pair: (pair[1] or pair[0]).created_at)


def _title(one: object) -> str:
    if isinstance(one, Snapshot):
        return f"{_key(one)} of {one.cohort}"
    if isinstance(one, Model):
        return f"model of {one.study}" + (f" at {describe(one.horizon_days)}" if one.horizon_days else "")
    return "feature version"


def _key(snapshot: Snapshot) -> str:
    return snapshot.name if snapshot.stage == "ingest" else f"{snapshot.stage}/{snapshot.name}"


def _of_snapshots(store: Store, old: Snapshot, new: Snapshot) -> Iterator[Change]:
    if old.digest == new.digest:
        return
    if old.inputs and new.inputs:
        changed = [name for name in old.inputs | new.inputs if old.inputs.get(name) != new.inputs.get(name)]
        yield Change("because of", sorted(changed))
    if old.feature_version and new.feature_version:
        yield from _of_version_ids(store, old.feature_version, new.feature_version)
    if not (old.tables and new.tables):
        yield Change("rows unknown, since gc has removed", [one.id for one in (old, new) if not one.tables])
        return
    yield from changed_files(_files(store, old), _files(store, new))
    if "members" in old.tables and "members" in new.tables:
        yield from changed_rows("features", feature_sets.scan(store, old), feature_sets.scan(store, new))
    for name in sorted((old.tables.keys() & new.tables.keys()) - _BOOKKEEPING):
        yield from _of_tables(store, name, old.tables[name], new.tables[name])


def _of_tables(store: Store, name: str, old: str | None, new: str | None) -> Iterator[Change]:
    if old and new and old != new:
        yield from changed_rows(name, scan(store.tables.path(old)), scan(store.tables.path(new)))


def _files(store: Store, snapshot: Snapshot) -> pl.DataFrame:
    """source and digest. A feature set knows only digests, which its cohort's ingest has named."""
    if not (table := next((name for name in _FILE_TABLES if name in snapshot.tables), None)):
        return SOURCES.frame()
    if "source" in (files := store.read(snapshot, table)).columns:
        return files
    history = [
        one for one in store.catalog.rows(Snapshot, cohort=snapshot.cohort) if SOURCES.name in one.tables
    ]
    history.sort(key=lambda one: abs(one.created_at - snapshot.created_at))
    named = pl.concat([SOURCES.frame(), *(store.read(one, SOURCES.name) for one in history)])
    keys = ["patient_id", "digest"]
    return files.join(named.unique(keys, keep="first"), keys, "left").with_columns(
        pl.coalesce("source", "digest")
    )


def _of_version_ids(store: Store, old: str, new: str) -> Iterator[Change]:
    if old != new:
        yield from _of_versions(*(store.catalog.rows(FeatureVersion, id=one)[0] for one in (old, new)))


def _of_versions(old: FeatureVersion, new: FeatureVersion) -> Iterator[Change]:
    def described(version: FeatureVersion) -> dict[str, Any]:
        definition: dict[str, Any] = version.definition | {"algorithm_version": version.algorithm_version}
        fields = ("description", "unit", "known", "type")
        columns = {
            name: dict(zip(fields, rest, strict=True)) for name, *rest in definition.get("columns", ())
        }
        return definition | {"columns": columns}

    changed = list(changed_keys(described(old), described(new)))
    yield Change(
        "definition", changed or ["the content of the extractor's weights, or a version of its regions"]
    )


def _of_models(store: Store, old: Model, new: Model) -> Iterator[Change]:
    from hccdata.steps.model_record import ModelRecord

    records = before, after = ModelRecord.of(store, old), ModelRecord.of(store, new)
    yield Change("settings", list(changed_keys(before.study, after.study)))
    for name in sorted(before.features.keys() & after.features.keys()):
        one, other = (
            record.features[name].model_dump(include={"definition", "expressions"}) for record in records
        )
        versions = [record.features[name].feature_version for record in records]
        changed = [*changed_keys(*({"version": version} for version in versions)), *changed_keys(one, other)]
        yield Change(f"feature set {name}", changed)
    snapshots = [(model, made_in(store, model)) for model in (old, new)]
    if not (before.origin or after.origin):
        yield from changed_files(
            *(store.read(one, LINEAGE.name).filter(model_id=model.id) for model, one in snapshots)
        )
    yield from _of_tables(store, "training set", before.training_set, after.training_set)
    yield from _of_tables(store, "second reading", before.second_reading, after.second_reading)
    for name, digest in before.parts.items():
        yield from _of_tables(store, f"parts of {name}", digest, after.parts.get(name))
    fitted = [
        record.model_dump(include={"learner", "representation", "horizon_days"}) | record.leading.parameters
        for record in records
    ]
    yield Change("model", list(changed_keys(*fitted)))
    terms = [{str(term) for one in record.pipelines for term in one.design.terms} for record in records]
    yield Change("terms added", sorted(terms[1] - terms[0]))
    yield Change("terms removed", sorted(terms[0] - terms[1]))
    headlines = (
        store.read(one, METRICS.name).filter(
            pl.col("subgroup").is_null(), pl.col("metric").is_in(["auc", "c_index"]), model_id=model.id
        )
        for model, one in snapshots
    )
    figures = (
        {f"{row['metric']} by {row['estimate']}": round(row["value"], 3) for row in one.to_dicts()}
        for one in headlines
    )
    yield Change("performance", list(changed_keys(*figures)))
