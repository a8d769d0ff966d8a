-- One row per result that a step has committed.
create view snapshots as
select
    id as snapshot_id, cohort, name, feature_version, created_at, row_count, computed, reused, failed,
    stage, replaced_at is null as is_current, replaced_at, digest
from catalog.snapshot
