"""Store format 2: tags, decisions, tenures of models and inputs of snapshots. Sources' paths leave the catalog."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Float, Integer, String, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("snapshot", Column("inputs", JSON, nullable=False, server_default="{}"))
    op.add_column("model", Column("needs_retraining", Boolean, nullable=False, server_default=false()))
    op.add_column("model", Column("is_chosen", Boolean, nullable=False, server_default=false()))
    op.execute("update model set is_chosen = is_current")
    op.create_table(
        "decision",
        Column("id", Integer, primary_key=True),
        Column("study", String, nullable=False, index=True),
        *(Column(name, String, nullable=False) for name in ("model_id", "verdict", "reason")),
        *(Column(name, String) for name in ("previous_id", "metric")),
        *(
            Column(name, Float)
            for name in ("horizon_days", "value", "previous_value", "ci_low", "ci_high", "margin")
        ),
        *(Column(name, Integer) for name in ("n", "events")),
        Column("by_person", Boolean, nullable=False),
        Column("decided_at", DateTime, nullable=False),
    )
    op.create_table(
        "tenure",
        Column("id", Integer, primary_key=True),
        Column("model_id", String, nullable=False, index=True),
        Column("started_at", DateTime, nullable=False),
        Column("ended_at", DateTime),
    )
    op.execute("insert into tenure (model_id, started_at) select id, created_at from model where is_current")
    op.create_table(
        "tag",
        Column("name", String, primary_key=True),
        Column("snapshot_ids", JSON, nullable=False),
        Column("model_ids", JSON, nullable=False),
        Column("created_at", DateTime, nullable=False),
    )
    op.drop_table("source_digest")
    op.create_table(
        "source_digest",
        Column("path_digest", String, primary_key=True),
        Column("signature", String, nullable=False),
        Column("digest", String, nullable=False),
    )
