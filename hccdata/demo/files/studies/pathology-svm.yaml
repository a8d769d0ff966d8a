# The pathology study. Its budget is the paper's; the slides are smaller.
preset: pathology-svm
train_on: demo
