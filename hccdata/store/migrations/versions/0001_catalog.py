"""Store format 1."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Float, Integer, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "snapshot",
        Column("id", String, primary_key=True),
        Column("cohort", String, nullable=False, index=True),
        Column("stage", String, nullable=False),
        Column("name", String, nullable=False),
        Column("feature_version", String),
        Column("digest", String, nullable=False),
        Column("tables", JSON, nullable=False),
        Column("row_count", Integer, nullable=False),
        Column("computed", Integer, nullable=False),
        Column("reused", Integer, nullable=False),
        Column("failed", Integer, nullable=False),
        Column("created_at", DateTime, nullable=False),
        Column("replaced_at", DateTime, index=True),
    )
    op.create_table(
        "attempt",
        Column("cohort", String, primary_key=True),
        Column("stage", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("inputs", JSON, nullable=False),
        Column("error", String),
        Column("exit_status", Integer, nullable=False),
        Column("ended_at", DateTime, nullable=False),
    )
    op.create_table(
        "feature_version",
        Column("id", String, primary_key=True),
        Column("extractor", String, nullable=False),
        Column("algorithm_version", Integer, nullable=False),
        Column("definition", JSON, nullable=False),
    )
    op.create_table(
        "value_file",
        Column("path", String, primary_key=True),
        Column("feature_version", String, nullable=False, index=True),
        Column("role", String, nullable=False),
        Column("row_count", Integer, nullable=False),
        Column("digest", String, nullable=False),
        Column("superseded_at", DateTime),
    )
    op.create_table(
        "model",
        Column("id", String, primary_key=True),
        Column("study", String, nullable=False, index=True),
        Column("cohort", String, nullable=False),
        Column("learner", String, nullable=False),
        Column("representation", String, nullable=False),
        Column("horizon_days", Float),
        Column("is_current", Boolean, nullable=False),
        Column("blob", String, nullable=False),
        Column("created_at", DateTime, nullable=False),
    )
    op.create_table(
        "source_digest",
        Column("path", String, primary_key=True),
        Column("signature", String, nullable=False),
        Column("digest", String, nullable=False),
    )
