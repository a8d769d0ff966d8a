# The 654 features of the tumour and its zone of transition: docs/zone-of-transition.md.
extractor: zot
images: {modality: CT}
params: {venous: portal}
