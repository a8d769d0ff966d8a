"""`engine: pyradiomics`: the same parameters, computed by pyradiomics itself."""

import logging

import numpy as np

from hccdata.errors import DataError, DefinitionError
from hccdata.features.extractor import Measured
from hccdata.features.radiomics.params import Params
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume


def extract(volume: Volume, region: Mask, params: Params, dimensions: int) -> Measured:
    try:
        import radiomics
        from radiomics.featureextractor import RadiomicsFeatureExtractor
    except ImportError:
        raise DefinitionError(
            '"engine: pyradiomics" needs pyradiomics. Install it with: '
            "pip install setuptools wheel && pip install --no-build-isolation pyradiomics==3.0.1"
        ) from None
    radiomics.setVerbosity(logging.ERROR)
    extractor = RadiomicsFeatureExtractor()
    extractor.settings = params.setting.model_dump() | {"label": 1, "additionalInfo": False}
    extractor.enabledImagetypes = {
        name: setting.model_dump(exclude={"label"}) for name, setting in params.image_types().items()
    }
    extractor.enabledFeatures = params.features()
    image, mask = volume.to_image(), region.grid.image_of(region.to_array().view(np.uint8))
    if dimensions == 2:
        image, mask = image[:, :, 0], mask[:, :, 0]
        spacing = params.setting.resampledPixelSpacing
        for setting in (extractor.settings, *extractor.enabledImagetypes.values()):
            setting.update(force2D=False, resampledPixelSpacing=spacing and spacing[:2])
    elif region.inside.shape[params.setting.force2Ddimension] > 1:
        extractor.enabledFeatures.pop("shape2D", None)
    try:
        values = extractor.execute(image, mask)
    except ValueError as error:
        raise DataError(f"pyradiomics refused the mask: {error}") from None
    return Measured({name: float(np.real(value)) for name, value in values.items()})
