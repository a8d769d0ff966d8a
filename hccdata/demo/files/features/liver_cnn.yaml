# Overrides the feature set of the preset mri-cnn with a small network and few, small pictures. They show the tumour,
# since the synthetic livers say nothing of recurrence.
regions: [tumor]
params: {backbone: timm/resnet18.a1_in1k, slices: 8, size: 128}
