# Recurrence within three years of resection, from automatic masks on three-phase CT: docs/presets/ct-boosting.md.
outcome: recurrence
horizons: [3 years]
paper_labels: true
features: [clinical, ct_radiomics]
scan_window: 1 month
missing_phases: exclude
cutoffs: {afp: 20 ng/mL}

selection:
  clinical: none
  '*': {method: lasso, folds: 10}
paper_order: true

# The paper's seven. A variable that the cohort lacks is passed over.
representations:
  clinical: [sex, age, afp, 'afp > *', hbsag, albumin, bilirubin, alt, ast]
  arterial: '*.arterial.*'
  portal: '*.portal.*'
  delayed: '*.delayed.*'
  arterial + clinical: ['*.arterial.*', sex, age, afp, 'afp > *', hbsag, albumin, bilirubin, alt, ast]
  portal + clinical: ['*.portal.*', sex, age, afp, 'afp > *', hbsag, albumin, bilirubin, alt, ast]
  delayed + clinical: ['*.delayed.*', sex, age, afp, 'afp > *', hbsag, albumin, bilirubin, alt, ast]
skip_empty_representations: true

learners: [lightgbm, catboost, xgboost, gbdt]
parameters:
  lightgbm: &grid {trees: [50, 100, 200], learning_rate: [0.03, 0.1], depth: [2, 4]}
  catboost: *grid
  xgboost: *grid
  gbdt: *grid
tuning: {search: grid, folds: 3}
threshold: 0.5
validation: {scheme: k_fold, folds: 5, repeats: 1}
report: {kaplan_meier_by: [sex, age, afp, hbsag]}
