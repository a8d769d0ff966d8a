# Time to recurrence.
train_on: demo
outcome: recurrence
features: [clinical, tumor_radiomics]
learners: [cox]
selection: lasso
