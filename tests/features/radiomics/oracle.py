"""Comparison with pyradiomics."""

import logging
import warnings

import numpy as np

from hccdata.features.radiomics import extract

WITH_WAVELETS = {"imageType": {"Original": {}, "Wavelet": {}}}


def pyradiomics(image, mask, params):
    with warnings.catch_warnings(action="ignore"):
        import radiomics
        from radiomics.featureextractor import RadiomicsFeatureExtractor

        radiomics.setVerbosity(logging.CRITICAL)
        values = RadiomicsFeatureExtractor(params, additionalInfo=False).execute(image, mask)
        return {name: float(np.real(value)) for name, value in values.items()}


def quietly(image, mask, params):
    """Our values, for a test to which the remarks on them are beside the point."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return extract(image, mask, params)


def disagreements(ours, theirs, relative=1e-6, absolute=1e-12):
    """`absolute` serves features whose true value is 0, where only rounding is left to compare."""
    assert ours.keys() == theirs.keys()
    return {
        name: (ours[name], expected)
        for name, expected in theirs.items()
        if not np.isclose(ours[name], expected, relative, absolute, equal_nan=True)
    }
