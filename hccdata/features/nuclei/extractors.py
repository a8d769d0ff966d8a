"""Nuclei as extractors of the feature store: a row for each, or a row for each ROI."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hccdata.columns import Column
from hccdata.errors import DefinitionError
from hccdata.features.extractor import Extractor
from hccdata.features.nuclei import catalog
from hccdata.workspace.yaml_file import Section, Text

if TYPE_CHECKING:
    import numpy as np

    from hccdata.segmentation.nuclei.stains import Stains

IMPORTED = "imported"


class Params(Section):
    segmenter: Text | None = None
    """`imported` for the manifest's column `nuclei`. By default, the method that needs no weights."""


class Nuclei(Extractor):
    algorithm_version = catalog.ALGORITHM_VERSION
    Params = Params

    @property
    def is_imported(self) -> bool:
        return self.params.segmenter == IMPORTED

    def check(self) -> None:
        if self.params.segmenter not in (None, IMPORTED):
            raise DefinitionError(
                f'there is no segmenter "{self.params.segmenter}". Leave it out, or say "{IMPORTED}".'
            )

    def columns(self) -> list[Column]:
        return list(catalog.NUCLEUS_COLUMNS)

    def prepare(self) -> None:
        from hccdata.features.nuclei.measurements import prepare

        prepare()

    def segment(self, rgb: np.ndarray, stains: Stains) -> np.ndarray:
        from hccdata.segmentation.nuclei import segment

        return segment(rgb, catalog.MICRONS_PER_PIXEL, stains)


class NucleiRoi(Nuclei):
    """It sums up the stored rows of `Nuclei` with the same parameters, so that an ROI is segmented once."""

    def columns(self) -> list[Column]:
        return list(catalog.ROI_COLUMNS)
