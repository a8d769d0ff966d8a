# 788 features a phase: 14 of shape, and 86 of the scan and of each of its eight wavelet bands.
extractor: radiomics
images: {modality: CT, phase: [arterial, portal, delayed], reader: ct_unet}
params:
  setting: {binWidth: 25}
  imageType: {Original: {}, Wavelet: {}}
  featureClass:
    shape:
    firstorder:
    # All but SumAverage and MCC.
    glcm: [Autocorrelation, ClusterProminence, ClusterShade, ClusterTendency, Contrast, Correlation, DifferenceAverage,
           DifferenceEntropy, DifferenceVariance, Id, Idm, Idmn, Idn, Imc1, Imc2, InverseVariance, JointAverage,
           JointEnergy, JointEntropy, MaximumProbability, SumEntropy, SumSquares]
    glrlm:
    glszm:
    gldm:
