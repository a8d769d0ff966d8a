"""The form that every feature set's snapshot has, whether it was extracted, imported or clinical.

`members` holds each item's keys and fingerprint, `feature_inputs` the digests of the files behind it, and
`feature_catalog` the columns. The values lie with the feature version, shared by all cohorts.
"""

from collections.abc import Sequence

import polars as pl

from hccdata.columns import Column
from hccdata.digests import digest_bytes, digest_of, short_id
from hccdata.models.feature_rows import FeatureTable
from hccdata.store.item_numbers import ITEM
from hccdata.store.schema import FeatureVersion, Snapshot
from hccdata.store.store import Draft, Store
from hccdata.store.tables.provenance import FEATURE_CATALOG


def tables_of(
    cohort: str,
    name: str,
    version: str,
    members: pl.DataFrame,
    inputs: pl.DataFrame,
    columns: Sequence[Column],
) -> dict[str, pl.DataFrame]:
    """`members` has patient_id, further keys and fingerprint; `inputs` has fingerprint, patient_id and digest."""
    described = [column._asdict() | {"feature": column.name} for column in columns]
    return {
        "members": members.sort(members.columns).select(
            pl.lit(cohort).alias("cohort"),
            "patient_id",
            pl.lit(version).alias("feature_version"),
            pl.exclude("patient_id"),
        ),
        "feature_inputs": inputs.select("fingerprint", "patient_id", "digest")
        .drop_nulls()
        .unique()
        .sort(pl.all()),
        FEATURE_CATALOG.name: FEATURE_CATALOG.frame(described, feature_set=name, feature_version=version),
    }


def from_table(
    store: Store, cohort: str, name: str, rows: pl.DataFrame, columns: Sequence[Column], sources: pl.DataFrame
) -> Draft:
    """A feature set whose values were read rather than computed: a row's fingerprint is that of its values."""
    columns = sorted(columns)
    features = pl.DataFrame([rows[column.name] for column in columns])
    definition = {
        "columns": [[*column, str(dtype)] for column, dtype in zip(columns, features.dtypes, strict=True)]
    }
    version = FeatureVersion(
        id=short_id("table", definition), extractor="table", algorithm_version=1, definition=definition
    )
    fingerprints = _fingerprints(version.id, features, rows.height)
    values = store.values(version.id)
    is_new = ~fingerprints.is_in(pl.Series(list(values.fingerprints()), dtype=pl.String).implode())
    if is_new.any():
        values.add(
            fingerprints.to_frame()
            .hstack(features.get_columns())
            .filter(is_new & fingerprints.is_first_distinct())
        )
    values.merge()
    members = rows.drop(features.columns).with_columns(fingerprints)
    tables = tables_of(cohort, name, version.id, members, members.join(sources, "patient_id"), columns)
    return Draft(tables, version, computed=int(is_new.sum()), reused=int((~is_new).sum()))


def _fingerprints(version: str, features: pl.DataFrame, height: int) -> pl.Series:
    """Numbers are hashed as they lie in memory, since writing out a wide table would take seconds."""
    import numpy as np

    numbers, others = features.select(pl.col(pl.Float64)), features.select(pl.exclude(pl.Float64))
    packed = numbers.to_numpy(order="c") if numbers.width else np.empty((height, 0))
    rest = others.rows() if others.width else [()] * height
    rows = zip(packed, rest, strict=True)
    return pl.Series(
        "fingerprint",
        [digest_of(version, digest_bytes(row.tobytes()), more) for row, more in rows],
        pl.String,
    )


def columns_of(store: Store, snapshot: Snapshot) -> list[Column]:
    catalog = store.read(snapshot, FEATURE_CATALOG.name)
    return [Column(*row) for row in catalog.select("feature", "description", "unit", "known").iter_rows()]


def scan(store: Store, snapshot: Snapshot, members: pl.DataFrame | None = None) -> pl.LazyFrame:
    """The keys and features of each row, or of these members, in no order, for a feature set that may not fit in memory."""
    assert snapshot.feature_version
    members = store.read(snapshot, "members") if members is None else members
    values = store.values(snapshot.feature_version).scan(members["fingerprint"])
    return members.lazy().join(values.drop(ITEM, strict=False), "fingerprint")


def read(store: Store, snapshot: Snapshot) -> FeatureTable:
    assert snapshot.feature_version
    members = store.read(snapshot, "members")
    values = store.values(snapshot.feature_version).read(members["fingerprint"])
    rows = members.join(values.drop(ITEM, strict=False), "fingerprint", maintain_order="left_right")
    return FeatureTable(snapshot.name, rows, store.read(snapshot, FEATURE_CATALOG.name))
