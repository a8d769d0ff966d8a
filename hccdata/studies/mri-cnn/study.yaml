# Recurrence within one to six years, from clinical data and a pretrained network's view of the liver:
# docs/presets/mri-cnn.md.
outcome: recurrence
horizons: [1 year, 2 years, 3 years, 4 years, 5 years, 6 years]
skip_unsupported_horizons: true
paper_labels: true
features: [clinical, liver_cnn]
treatment: treatment

representations:
  clinical: clinical
  imaging: '*.*'
  combined: '*'
skip_empty_representations: true
final_representation: combined

imputation: none
clip_percent: 0
selection: {'*': none}

learners: [xgboost]
parameters:
  xgboost:
    trees: {low: 50, high: 200, log: true}
    learning_rate: {low: 0.02, high: 0.3, log: true}
    depth: {low: 1, high: 4}
    row_fraction: {low: 0.5, high: 1}
    feature_fraction: {low: 0.1, high: 0.8}
    min_child_weight: {low: 0.5, high: 3, log: true}
    l2: {low: 0.5, high: 10, log: true}
tuning: {search: random, trials: 20, folds: 10, test_fraction: 0.1, race: true}
threshold: youden
validation: leave_one_out
report: {correction: bonferroni, side_by_side: [clinical, imaging, combined]}
