# Five sequences x three regions x 1,316 features.
extractor: radiomics
images: {modality: MR, phase: [t2, t1, arterial, portal, hepatobiliary]}
regions: [tumor, shell_5mm, ring_5mm]
lesions: largest
perturbed_reader: if_needed
params:
  setting:
    resampledPixelSpacing: [1, 1, 1]
    padDistance: 10
    # MR intensities have no unit, so each scan is scaled to a deviation of 100 and shifted above zero.
    normalize: true
    normalizeScale: 100
    voxelArrayShift: 300
    binWidth: 5
  imageType:
    Original:
    LoG: {sigma: [1.0, 2.0, 3.0, 4.0, 5.0]}
    Wavelet:
