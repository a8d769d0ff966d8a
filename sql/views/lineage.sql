-- A file is known by its digest, so one that has been renamed shows under its present name.
create view lineage as
select recorded.* replace (
    case when present.paths is null or list_contains(present.paths, recorded.source)
        then recorded.source else present.paths[1] end as source
), model.is_current
from $lineage as recorded
join catalog.model as model on model.id = recorded.model_id
left join (
    select cohort, patient_id, digest, list_sort(list(source)) as paths from $sources group by cohort, patient_id, digest
) as present
    on present.cohort = recorded.cohort and present.patient_id = recorded.patient_id and present.digest = recorded.digest
