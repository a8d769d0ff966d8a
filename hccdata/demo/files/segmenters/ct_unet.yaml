# Overrides the segmenter of the preset ct-boosting: phantoms need only a tiny network.
train_on: demo_outlined
finest_mm: 3
top_up_to: 0
network: {channels: [16, 16, 16, 16, 16], patch: [32, 32, 16], batch: 4, steps: 280, learning_rate: 0.01, intensity: 0}
