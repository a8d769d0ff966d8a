extractor: radiomics
images: {modality: CT, phase: [arterial, portal]}
regions: [tumor]
params:
  setting: {binWidth: 25}
  imageType: {Original: {}}
