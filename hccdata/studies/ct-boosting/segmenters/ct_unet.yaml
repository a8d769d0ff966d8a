# It trains on the study's own cohort, as in the paper, unless segmenters/ct_unet.yaml gives train_on or weights.
images: {modality: CT}
