# Recurrence-free survival after ablation, from tumoral and peritumoral MRI radiomics: docs/presets/ablation-rsf.md.
outcome: recurrence
features: [clinical, ablation_radiomics]
lesions: largest
scan_window: 1 month
missing_phases: gaps
cutoffs: {albumin: 40 g/L, ggt: 60 U/L, tumor_size: 30 mm, afp: 25 ng/mL}

selection:
  clinical: [{method: univariable, p_below: 0.1}, backward_aic]
  '*':
    - {method: icc, above: 0.75}
    - {method: forest, top: 20, trees: 1000, forests: 100}

# The paper's eleven models. T is the tumour, and PT what surrounds it.
representations:
  T: '*.tumor.*'
  PT (5 mm): '*.shell_5mm.*'
  PT (5 + 5 mm): '*.ring_5mm.*'
  T+PT-T1: '*.t1.*'
  T+PT-T2: '*.t2.*'
  T+PT-A: '*.arterial.*'
  T+PT-V: '*.portal.*'
  T+PT-HBP: '*.hepatobiliary.*'
  T+PT: '*.*'
  clinical: clinical
  combined: '*'
skip_empty_representations: true
final_representation: combined

learners: [rsf]
parameters:
  rsf:
    trees: {low: 100, high: 1000, log: true}
    features_per_split: {low: 1, high: 10}
    min_leaf_events: {low: 1, high: 10}
    max_depth: {low: 2, high: 10}
tuning: {search: bayesian, folds: 5, trials: 30}
validation: {scheme: holdout, test_fraction: 0.3, bootstraps: 1000}
