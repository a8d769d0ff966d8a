# The CT study at a reduced budget, on masks that a U-Net draws. Without the last two keys, it has the full grid.
preset: ct-boosting
train_on: demo
parameters:
  lightgbm: &grid {trees: [20, 40], learning_rate: 0.1, depth: 2}
  catboost: *grid
  xgboost: *grid
  gbdt: *grid
tuning: {folds: 2}
