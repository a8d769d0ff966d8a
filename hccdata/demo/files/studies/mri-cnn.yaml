# The MRI study at a reduced budget. Without the last three keys, it has the paper's.
preset: mri-cnn
train_on: demo
parameters: {xgboost: {trees: 50}}
tuning: {trials: 4, folds: 3}
validation: {scheme: k_fold, folds: 5, repeats: 1, bootstraps: 100}
