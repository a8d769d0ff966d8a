-- One row per tag, with the snapshots and models that were current when it was given.
create view tags as
select name as tag, created_at, snapshot_ids, model_ids from catalog.tag order by created_at
