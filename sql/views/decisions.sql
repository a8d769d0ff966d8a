-- One row per decision about which model is current, by the rule or by a person.
create view decisions as
select
    id as decision_id, study, horizon_days, model_id, verdict, by_person, reason, previous_id,
    metric, value, previous_value, value - previous_value as difference, ci_low, ci_high, margin, n, events, decided_at
from catalog.decision
order by id desc
