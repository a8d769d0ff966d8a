"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime
from sqlmodel import Field, SQLModel

FORMAT = "0002"
"""The newest migration, and so the store's format."""


def now() -> datetime:
    """UTC without a zone, which is how SQLite, PostgreSQL and DuckDB clients all agree on it."""
    return datetime.now(UTC).replace(tzinfo=None)


class Snapshot(SQLModel, table=True):
    """What one step made of one cohort. Only `replaced_at` changes, unless `gc` or `forget` takes from it."""

    id: str = Field(primary_key=True)
    cohort: str = Field(index=True)
    stage: str
    name: str
    feature_version: str | None = None
    digest: str
    tables: dict[str, str] = Field(sa_type=JSON)
    """The digest of each Parquet table, by name. Empty once `gc` has removed them."""
    inputs: dict[str, str] = Field(default={}, sa_type=JSON)
    """The digests of what the step read."""
    row_count: int
    computed: int
    reused: int
    failed: int
    created_at: datetime = Field(default_factory=now, sa_type=DateTime)
    replaced_at: datetime | None = Field(default=None, sa_type=DateTime, index=True)


class Attempt(SQLModel, table=True):
    """A step's latest run on a cohort: what it read, and why it stopped if it did."""

    cohort: str = Field(primary_key=True)
    stage: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    inputs: dict[str, str] = Field(sa_type=JSON)
    error: str | None = None
    exit_status: int = 0
    ended_at: datetime = Field(default_factory=now, sa_type=DateTime)


class FeatureVersion(SQLModel, table=True):
    """An extractor with its resolved parameters."""

    __tablename__ = "feature_version"

    id: str = Field(primary_key=True)
    extractor: str
    algorithm_version: int
    definition: dict[str, Any] = Field(sa_type=JSON)


class ValueFile(SQLModel, table=True):
    """A Parquet file of one feature version's values, keyed by fingerprint."""

    __tablename__ = "value_file"

    path: str = Field(primary_key=True)
    feature_version: str = Field(index=True)
    role: str
    """"base", "tail", or "part" for a running step's checkpoint."""
    row_count: int
    digest: str
    superseded_at: datetime | None = Field(default=None, sa_type=DateTime)


class Model(SQLModel, table=True):
    id: str = Field(primary_key=True)
    study: str = Field(index=True)
    cohort: str
    learner: str
    representation: str
    horizon_days: float | None = None
    is_current: bool
    blob: str
    """The digest of the model's record: everything that scoring needs, as JSON."""
    created_at: datetime = Field(default_factory=now, sa_type=DateTime)
    needs_retraining: bool = False
    """Whether it learnt from a patient who has been forgotten since."""
    is_chosen: bool = False
    """Whether its training chose it among the candidates of its horizon."""


class Decision(SQLModel, table=True):
    """A model became current, or did not. The figures compare it with the current one on the standing hold-out."""

    id: int | None = Field(default=None, primary_key=True)
    study: str = Field(index=True)
    horizon_days: float | None = None
    model_id: str
    previous_id: str | None = None
    """The model that was current until then."""
    verdict: str
    reason: str
    by_person: bool = False
    metric: str | None = None
    value: float | None = None
    previous_value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    margin: float | None = None
    n: int | None = None
    events: int | None = None
    decided_at: datetime = Field(default_factory=now, sa_type=DateTime)


class Tenure(SQLModel, table=True):
    """A time during which a model was current."""

    id: int | None = Field(default=None, primary_key=True)
    model_id: str = Field(index=True)
    started_at: datetime = Field(sa_type=DateTime)
    ended_at: datetime | None = Field(default=None, sa_type=DateTime)


class Tag(SQLModel, table=True):
    """A name for the snapshots and models that were current when it was given."""

    name: str = Field(primary_key=True)
    snapshot_ids: list[str] = Field(sa_type=JSON)
    model_ids: list[str] = Field(sa_type=JSON)
    created_at: datetime = Field(default_factory=now, sa_type=DateTime)


class SourceDigest(SQLModel, table=True):
    """A source file's digest, good for as long as its size and timestamps stay the same."""

    __tablename__ = "source_digest"

    path_digest: str = Field(primary_key=True)
    """In place of the path, which may name a patient who is not, or no longer, in the store."""
    signature: str
    digest: str
