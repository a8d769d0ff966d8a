-- The ten patients whom cross-validation ranks highest in each study.
select study, cohort, patient_id, round(avg(risk), 3) as risk
from predictions
where is_current and out_of_fold
group by study, cohort, model_id, patient_id
qualify row_number() over (partition by model_id order by avg(risk) desc) <= 10
order by study, risk desc
