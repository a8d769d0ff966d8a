create view failures as
select * from $failures
union all by name
select cohort, case when stage = 'ingest' then name else stage || '/' || name end as step, error as message
from catalog.stopped_step
