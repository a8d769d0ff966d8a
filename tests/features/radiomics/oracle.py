"""Comparison with pyradiomics."""

import logging
import warnings

import numpy as np

MESH_FEATURES = ("MeshVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity")
WITH_WAVELETS = {"imageType": {"Original": {}, "Wavelet": {}}}


def pyradiomics(image, mask, params):
    with warnings.catch_warnings(action="ignore"):
        import radiomics
        from radiomics.featureextractor import RadiomicsFeatureExtractor

        radiomics.setVerbosity(logging.CRITICAL)
        values = RadiomicsFeatureExtractor(params, additionalInfo=False).execute(image, mask)
        return {name: float(np.real(value)) for name, value in values.items()}


def disagreements(ours, theirs, relative=1e-6, absolute=1e-12):
    """`absolute` serves features whose true value is 0, where only rounding is left to compare."""
    assert ours.keys() == theirs.keys()
    return {
        name: (ours[name], expected)
        for name, expected in theirs.items()
        if not np.isclose(
            ours[name], expected, 5e-3 if name.endswith(MESH_FEATURES) else relative, absolute, equal_nan=True
        )
    }
