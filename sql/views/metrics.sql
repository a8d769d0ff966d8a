create view metrics as
select measured.*, model.is_current
from $metrics as measured
join catalog.model as model on model.id = measured.model_id
