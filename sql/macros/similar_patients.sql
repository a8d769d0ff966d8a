-- The other patients of every cohort, the most similar first, by the cosine of their embeddings in a feature set.
-- Only rows of one feature version and kind are compared. Where a patient has several, the cosines are averaged.
create macro similar_patients(in_feature_set, of_cohort, to_patient) as table
with known as not materialized (
    -- In a cohort that is drawn from others, a patient is SOURCE/ID already.
    select *, case
        when contains(patient_id, '/') and split_part(patient_id, '/', 1) in (select cohort from catalog.snapshot)
        then patient_id else cohort || '/' || patient_id
    end as person
    from embeddings
    where feature_set = lower(in_feature_set)
)
select other.cohort, other.patient_id, avg(list_cosine_similarity(own.embedding, other.embedding)) as similarity
from known as own
join known as other using (feature_version, kind)
where own.cohort = of_cohort and own.patient_id = to_patient and own.person != other.person
group by other.cohort, other.patient_id
order by similarity desc, other.cohort, other.patient_id
