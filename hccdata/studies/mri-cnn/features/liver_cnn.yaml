# VGG-16's second fully connected layer, averaged over slices of a box around the liver: docs/presets/mri-cnn.md.
extractor: cnn
images: {modality: MR}
regions: [whole_liver]
params:
  backbone: timm/vgg16.tv_in1k
  phases: [arterial, portal, delayed]
  slices: 16
  size: 224
