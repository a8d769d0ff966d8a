# Overrides the feature set of the preset ablation-rsf: the phantoms are too coarse to gain from its 1 mm.
params:
  setting: {resampledPixelSpacing: [2, 2, 2], padDistance: 5}
