# Recurrence within two years.
train_on: demo
outcome: recurrence
horizons: [2 years]
features: [clinical, tumor_radiomics]
learners: [lightgbm]
selection: lasso
