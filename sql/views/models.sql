-- One row per stored model. `verdict` is that of its latest row in `decisions`.
create view models as
select
    id as model_id, study, cohort, learner, representation, horizon_days, is_current, needs_retraining, verdict,
    created_at
from catalog.model
left join (
    select model_id, arg_max(verdict, id) as verdict from catalog.decision where verdict != 'kept' group by model_id
) on model_id = id
order by is_current desc, study, horizon_days, created_at desc, representation, learner
