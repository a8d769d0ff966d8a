create view embeddings as
select feature_set, cohort, patient_id, feature_version, concat_ws(' ', phase, region, tissue) as kind, embedding
from $embeddings
where embedding is not null
