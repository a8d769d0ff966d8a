# Microvascular invasion in nodules up to 3 cm, from their zone of transition on CT: docs/presets/zot-mvi.md.
outcome: mvi
unit: lesion
include: {up to 3 cm: diameter_mm <= 30}
features: [zot_features]

clip_percent: 2.5
selection:
  '*':
    - {method: lasso, folds: 3, balanced: true}
    - {method: combinations, size: 4, most_correlation: 0.3, p_below: 0.001}
oversampling: {method: kde, draws: 100000, criterion: worst}

learners: [svm]
tuning: {search: runs, trials: 100, folds: 3}
calibration: sigmoid
threshold: youden
validation: {scheme: holdout, test_fraction: 0.3}
paper_order: true
