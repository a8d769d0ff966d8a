"""What can be shown of a snapshot without showing a patient."""

from typing import Any

import polars as pl

from hccdata.steps.training_sets import ROWS
from hccdata.store.item_numbers import ITEM
from hccdata.store.schema import Snapshot
from hccdata.store.store import Store
from hccdata.store.tables.models import METRICS
from hccdata.store.tables.provenance import FEATURE_CATALOG


def columns_of(store: Store, snapshot: Snapshot) -> list[tuple[str, str, str | None]]:
    """The name, type and meaning of each column of a feature set or training set."""
    if snapshot.feature_version is None:
        if ROWS not in snapshot.tables:
            return []
        return [(name, str(dtype), None) for name, dtype in store.schema(snapshot, ROWS).items()]
    meanings = dict(store.read(snapshot, FEATURE_CATALOG.name)["feature", "description"].iter_rows())
    schema = {**store.schema(snapshot, "members"), **store.values(snapshot.feature_version).schema()}
    return [
        (name, str(dtype), meanings.get(name))
        for name, dtype in schema.items()
        if name not in ("fingerprint", ITEM)
    ]


def aggregate_metrics(store: Store, snapshot: Snapshot) -> list[dict[str, Any]]:
    if METRICS.name not in snapshot.tables:
        return []
    return (
        store.read(snapshot, METRICS.name)
        .filter(pl.col("subgroup").is_null(), pl.col("metric").is_in(["auc", "c_index"]))
        .drop("study", "cohort", "subgroup")
        .to_dicts()
    )
