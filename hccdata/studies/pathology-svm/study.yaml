# Early recurrence after resection, from the nuclei in H&E slides: docs/presets/pathology-svm.md.
outcome: recurrence
groups:
  I: {event_by: 1 year}
  II: {event_after: 1 year, event_by: 2 years}
  III: {free_at: 4 years}
include: {within Milan: milan}
features: [clinical, nuclei_roi, nuclei]
predict_at: after_treatment

# The paper's three SVMs, and the two with a radial kernel that it compares.
parts:
  tumor ROIs: {features: nuclei_roi, tissue: tumor}
  non-tumor ROIs: {features: nuclei_roi, tissue: non_tumor, optional: true}
  tumor nuclei: {features: nuclei, tissue: tumor, classes: [I, III], sample: 10000}
  tumor ROIs (RBF): {features: nuclei_roi, tissue: tumor, optional: true, parameters: {svm: {kernel: rbf}}}
  non-tumor ROIs (RBF):
    {features: nuclei_roi, tissue: non_tumor, optional: true, parameters: {svm: {kernel: rbf}}}

decisions:
  A to G:
    values:
      A: {part: tumor ROIs, mean_probability: I}
      B: {part: tumor ROIs, mean_probability: II}
      C: {part: tumor ROIs, mean_probability: III}
      D: {part: non-tumor ROIs, mean_probability: I}
      E: {part: non-tumor ROIs, mean_probability: II}
      F: {part: non-tumor ROIs, mean_probability: III}
      G: {part: tumor nuclei, percent_called: I}
    # Without non-tumour ROIs, D and E are null, which `greatest` passes over.
    sql: |
      case
        when G >= 20 then if(A >= B, 'I', 'II')
        when G > 10 and greatest(A + B, D + E) > 0.5 then if(greatest(A, D) >= greatest(B, E), 'I', 'II')
        when G <= 10 and A + B > 0.5 then if(A >= B, 'I', 'II')
        else 'III'
      end
final_representation: A to G

# The paper's two clinical models, from whichever of these variables the cohort has.
representations:
  tumor markers: [afp, dcp]
  tumor and histopathology: [tumor_size, tumor_count, grade, mvi, satellite_nodules, pathological_stage]
skip_empty_representations: true

selection: {'*': none}
learners: [svm]
tuning: {folds: 3}
validation: {scheme: holdout, test_fraction: 0.563}   # 89 of 158
