"""Builds the SQL views of a store in any DuckDB database, from one consistent reading of the catalog."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from sqlmodel import col, select

from hccdata.columns import EMBEDDING
from hccdata.store.item_numbers import ITEM, NUMBERED_MEMBERS
from hccdata.store.moments import AsOf, moment_of
from hccdata.store.schema import Attempt, FeatureVersion, Snapshot, Tag, ValueFile
from hccdata.store.store import Store
from hccdata.store.tables.table import TABLES, Table

_SNAPSHOT_COLUMNS = {
    "id": "VARCHAR", "cohort": "VARCHAR", "stage": "VARCHAR", "name": "VARCHAR", "feature_version": "VARCHAR",
    "digest": "VARCHAR", "row_count": "BIGINT", "computed": "BIGINT", "reused": "BIGINT", "failed": "BIGINT",
    "created_at": "TIMESTAMP", "replaced_at": "TIMESTAMP",
}  # fmt: skip
_MODEL_COLUMNS = {
    "id": "VARCHAR", "study": "VARCHAR", "cohort": "VARCHAR", "learner": "VARCHAR", "representation": "VARCHAR",
    "horizon_days": "DOUBLE", "is_current": "BOOLEAN", "needs_retraining": "BOOLEAN", "created_at": "TIMESTAMP",
}  # fmt: skip
_DECISION_COLUMNS = {
    **dict.fromkeys(("id", "n", "events"), "BIGINT"), "by_person": "BOOLEAN", "decided_at": "TIMESTAMP",
    **dict.fromkeys(("study", "model_id", "previous_id", "verdict", "reason", "metric"), "VARCHAR"),
    **dict.fromkeys(("horizon_days", "value", "previous_value", "ci_low", "ci_high", "margin"), "DOUBLE"),
}  # fmt: skip
_TAG_COLUMNS = {
    "name": "VARCHAR",
    "created_at": "TIMESTAMP",
    "snapshot_ids": "VARCHAR[]",
    "model_ids": "VARCHAR[]",
}
_ATTEMPT_COLUMNS = dict.fromkeys(("cohort", "stage", "name", "error"), "VARCHAR")


def statements(store: Store, as_of: AsOf | None = None) -> list[str]:
    """The whole definition of the database. It uses only what DuckDB 1.0 understands."""
    with store.catalog.reading() as session:
        snapshots, models, decisions = moment_of(session, as_of)
        stopped = (
            session.exec(select(Attempt).where(col(Attempt.error).is_not(None))).all()
            if as_of is None
            else []
        )
        tags = session.exec(select(Tag).order_by(col(Tag.created_at))).all()
        embedded = set(session.exec(select(FeatureVersion.id).filter_by(extractor="cnn")))
        value_files = session.exec(
            select(ValueFile).filter_by(superseded_at=None).where(ValueFile.role != "part")
        )
        values: dict[str | None, list[Path]] = defaultdict(list)
        for file in value_files:
            values[file.feature_version].append(store.folder / file.path)
    listed, snapshots = snapshots, [one for one in snapshots if one.tables]
    stored = {name: _stored_table(store, table, snapshots) for name, table in TABLES.items()}
    scripts = _scripts("views")
    named = stored | {"embeddings": _embeddings(one for one in snapshots if one.feature_version in embedded)}
    return [
        "create schema catalog; create schema features; create schema feature_history",
        _copy("catalog.snapshot", _SNAPSHOT_COLUMNS, listed),
        _copy("catalog.model", _MODEL_COLUMNS, models),
        _copy("catalog.decision", _DECISION_COLUMNS, decisions),
        _copy("catalog.tag", _TAG_COLUMNS, tags),
        _copy("catalog.stopped_step", _ATTEMPT_COLUMNS, stopped),
        *(f"create view {name} as {query}" for name, query in stored.items() if name not in scripts),
        *_feature_views(store, snapshots, values),
        *(Template(script).substitute(named) for script in scripts.values()),
        *_scripts("macros").values(),
    ]


def comments() -> Iterator[str]:
    """What SQL clients show beside each view and its columns."""
    for table in TABLES.values():
        yield f"comment on view {table.name} is {literal(table.description)}"
        for name, (_, meaning) in table.columns.items():
            yield f"comment on column {table.name}.{identifier(name)} is {literal(meaning)}"


def literal(value: object) -> str:
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _scripts(folder: str) -> dict[str, str]:
    written = sorted((files("hccdata_sql") / folder).iterdir(), key=lambda script: script.name)
    return {script.name.removesuffix(".sql"): script.read_text("utf-8") for script in written}


def _embeddings(snapshots: Iterable[Snapshot]) -> str:
    """The rows of these snapshots' feature sets, with every key that a scan's or a slide's may lack."""
    keys = ("feature_set", "cohort", "patient_id", "feature_version", "phase", "region", "tissue")
    names = sorted({one.name.lower() for one in snapshots if one.replaced_at is None})
    selects = [f"select {literal(name)} as feature_set, * from features.{identifier(name)}" for name in names]
    declared = _nothing(dict.fromkeys(keys, "VARCHAR") | {EMBEDDING: "FLOAT[]"})
    return f"({' union all by name '.join([declared, *selects])})"


def _copy(name: str, columns: Mapping[str, str], rows: Sequence[object]) -> str:
    definition = f"create table {name} ({', '.join(f'{column} {kind}' for column, kind in columns.items())})"
    tuples = ", ".join(f"({', '.join(literal(getattr(row, column)) for column in columns)})" for row in rows)
    return f"{definition}; insert into {name} values {tuples}" if rows else definition


def _parquet(paths: Iterable[Path]) -> str:
    # DuckDB reads a path as a glob, and a folder called `a=b` as a column.
    escaped = (
        "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path)) for path in paths
    )
    listed = ", ".join(literal(path) for path in dict.fromkeys(escaped))
    return f"read_parquet([{listed}], union_by_name = true, hive_partitioning = false)"


def _nothing(columns: Mapping[str, str]) -> str:
    return f"select {', '.join(f'null::{kind} as {identifier(name)}' for name, kind in columns.items())} where false"


def _stored_table(store: Store, table: Table, snapshots: Sequence[Snapshot]) -> str:
    # A study that returns to earlier data gets the same models again, and their rows must show once.
    newest_of_models = {one.tables["metrics"]: one.id for one in snapshots if one.stage == "models"}
    of_models = set(newest_of_models.values()) if table.shown == "with_past_models" else set()

    def is_shown(snapshot: Snapshot) -> bool:
        is_of_past_model = snapshot.id in of_models
        return snapshot.replaced_at is None or table.shown == "history" or is_of_past_model

    paths = [
        store.tables.path(one.tables[table.name])
        for one in snapshots
        if table.name in one.tables and is_shown(one)
    ]
    declared = _nothing({name: kind for name, (kind, _) in table.columns.items()})
    return f"({declared} union all by name select * from {_parquet(paths)})" if paths else f"({declared})"


def _feature_views(
    store: Store, snapshots: Sequence[Snapshot], values: Mapping[str | None, list[Path]]
) -> Iterator[str]:
    def rows_of(chosen: Sequence[Snapshot], with_id: bool = False) -> str:
        """Each version is joined once, however many cohorts and snapshots use it."""
        members: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        for one in chosen:
            snapshot_id = f", {literal(one.id)} as snapshot_id" if with_id else ""
            numbered = one.tables.get(NUMBERED_MEMBERS)
            table = _parquet([store.tables.path(numbered or one.tables["members"])])
            key = ITEM if numbered else "fingerprint"
            members[one.feature_version, key].append(f"select *{snapshot_id} from {table}")
        return " union all by name ".join(
            f"select * exclude ({', '.join(sorted({'fingerprint', key}))}) from ({' union all by name '.join(selects)}) "
            f"join {_parquet(values[version])} using ({key})"
            for (version, key), selects in members.items()
            if version in values
        ) or _nothing(dict.fromkeys(("cohort", "patient_id", "feature_version"), "VARCHAR"))

    by_name: dict[str, list[Snapshot]] = defaultdict(list, clinical=[])
    for snapshot in snapshots:
        if "members" in snapshot.tables:
            by_name[snapshot.name.lower()].append(snapshot)
    for name, history in by_name.items():
        current = rows_of([snapshot for snapshot in history if snapshot.replaced_at is None])
        yield f"create view features.{identifier(name)} as {current}"
        yield f"create view feature_history.{identifier(name)} as {rows_of(history, with_id=True)}"
    yield "create view clinical as select * exclude (feature_version) from features.clinical"
