"""Radiomics as an extractor of the feature store."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any

from hccdata.columns import Column
from hccdata.errors import DefinitionError
from hccdata.features.extractor import Extractor, Measured
from hccdata.features.radiomics.catalog import FEATURES, unit_of
from hccdata.features.radiomics.params import WITHOUT_EFFECT, Params, Setting

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume


class Radiomics(Extractor):
    algorithm_version = 1
    Params = Params

    def check(self, is_of_slides: bool) -> None:
        params = self.params
        if params.setting.label != 1 or params.setting.label_channel != 0:
            raise DefinitionError(
                '"label" belongs to each mask. Move it to a "label" column of the manifest.'
            )
        params.check_for_volumes()

    def identity(self) -> Any:
        def changed(setting: Setting) -> dict[str, Any]:
            return setting.model_dump(exclude_defaults=True, exclude=WITHOUT_EFFECT)

        image_types = {name: changed(setting) for name, setting in self.params.image_types().items()}
        return [self.params.engine, changed(self.params.setting), image_types, self.params.features()]

    def columns(self) -> list[Column]:
        images = [
            name
            for image_type, setting in sorted(self.params.image_types().items())
            for name in setting.image_names(image_type)
        ]
        shapes = [("original", family) for family in self.params.features() if family.startswith("shape")]
        others = product(
            images, [family for family in self.params.features() if not family.startswith("shape")]
        )
        enabled = self.params.features()
        return [
            Column(f"{image}_{family}_{name}", f"{FEATURES[family][name]} ({family}, {image})", unit_of(name))
            for image, family in [*shapes, *others]
            for name in enabled[family]
        ]

    def prepare(self) -> None:
        prepare_engine(self.params)

    def extract(self, volume: Volume, region: Mask) -> Measured:
        return extract_region(volume, region, self.params)


def prepare_engine(params: Params) -> None:
    if params.engine == "hccdata":
        from hccdata.features.radiomics import engine

        engine.compile_kernels(params)


def extract_region(volume: Volume, region: Mask, params: Params, dimensions: int = 3) -> Measured:
    if params.engine == "pyradiomics":
        from hccdata.features.radiomics import pyradiomics_engine

        return pyradiomics_engine.extract(volume, region, params, dimensions)
    from hccdata.features.radiomics import engine

    return engine.extract(volume, region, params, dimensions)
