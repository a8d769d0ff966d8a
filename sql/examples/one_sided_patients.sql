-- Patients who have images but no clinical row, or the reverse.
select cohort, patient_id, has_clinical, has_images
from patients
where has_clinical != has_images
order by cohort, patient_id
