create view metrics as
select measured.*, model.is_current
from $metrics as measured
join catalog.model as model on model.id = measured.model_id
order by model.is_current desc, measured.study, measured.cohort, model_id, subgroup nulls first, estimate, metric, time_days
