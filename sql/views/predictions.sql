create view predictions as
select predicted.*, model.is_current
from $predictions as predicted
join catalog.model as model on model.id = predicted.model_id
