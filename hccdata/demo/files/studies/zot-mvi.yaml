# The microvascular invasion study at a reduced budget. Without the last two keys, it has the paper's.
preset: zot-mvi
train_on: demo
oversampling: {draws: 10000}
tuning: {trials: 30}
