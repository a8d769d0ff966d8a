-- One row per stored model.
create view models as
select id as model_id, study, cohort, learner, representation, horizon_days, is_current, needs_retraining, created_at
from catalog.model
order by is_current desc, study, horizon_days, created_at desc, representation, learner
