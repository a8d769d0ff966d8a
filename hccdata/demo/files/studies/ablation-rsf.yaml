# The ablation study at a reduced budget. Without the last three keys, it has the paper's.
preset: ablation-rsf
train_on: demo
selection:
  '*': [icc, {method: forest, top: 20, trees: 200}]
parameters: {rsf: {trees: 100}}
tuning: {trials: 4, folds: 3}
