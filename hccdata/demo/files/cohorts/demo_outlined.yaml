# SYNTHETIC patients, none of them in the cohort demo, whose masks the segmenter ct_unet learns from.
site: Synthetic
synthetic: true
images: [synthetic/outlined/images.csv]
