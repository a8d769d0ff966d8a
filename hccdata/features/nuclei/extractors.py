"""Nuclei as extractors of the feature store: a row for each, or a row for each ROI."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hccdata.columns import Column
from hccdata.features.extractor import Extractor
from hccdata.features.nuclei import catalog
from hccdata.segmentation import nuclei
from hccdata.workspace.yaml_file import Section, Text

if TYPE_CHECKING:
    import numpy as np

    from hccdata.segmentation.nuclei.stains import Stains

IMPORTED = "imported"


class Params(Section):
    segmenter: Text | None = None
    """A file in segmenters/, or `imported` for the manifest's column `nuclei`. By default, the method without weights."""


class Nuclei(Extractor):
    algorithm_version = catalog.ALGORITHM_VERSION
    Params = Params

    @property
    def is_imported(self) -> bool:
        return self.params.segmenter == IMPORTED

    def columns(self) -> list[Column]:
        return list(catalog.NUCLEUS_COLUMNS)

    def prepare(self) -> None:
        from hccdata.features.nuclei.measurements import prepare

        prepare()

    def identity(self) -> Any:
        """A network is known by its weights, whatever its name."""
        return {"segmenter": IMPORTED if self.is_imported else None}

    def segment(self, rgb: np.ndarray, stains: Stains, weights: Path | None) -> np.ndarray:
        method = nuclei.network.stored_network(weights).segment if weights else nuclei.segment
        return method(rgb, catalog.MICRONS_PER_PIXEL, stains)


class NucleiRoi(Nuclei):
    """It sums up the stored rows of `Nuclei` with the same parameters, so that an ROI is segmented once."""

    def columns(self) -> list[Column]:
        return list(catalog.ROI_COLUMNS)
