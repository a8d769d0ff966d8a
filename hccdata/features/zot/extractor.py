"""The microvascular invasion study's 654 features, as an extractor of the feature store."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from hccdata.columns import Column
from hccdata.errors import DataError
from hccdata.features.extractor import Extractor, Scan
from hccdata.features.zot import catalog
from hccdata.segmentation.regions import ZONES
from hccdata.workspace.phases import usual_phase
from hccdata.workspace.yaml_file import Section


class Params(Section):
    venous: Annotated[Literal["portal", "delayed"], BeforeValidator(lambda name: usual_phase(str(name)))] = (
        "portal"
    )
    window_mm: float = Field(default=5.0, gt=0, le=50)
    window_within_region: bool = True
    """Whether a window counts only the pixels of its region, or those beside it too."""
    bin_width: PositiveFloat = 5.0
    """For the local entropy and uniformity of intensities."""
    gradient_bin_width: PositiveFloat = 1.0
    """Likewise for gradient magnitudes, which are per millimetre."""
    descriptor_bins: int = Field(default=32, ge=2, le=4096)
    """For the entropy and uniformity of a whole map."""
    smoothing_mm: float = Field(default=0.8, ge=0, le=10)
    """The deviation of the Gaussian under the gradient that is measured."""


class Zot(Extractor):
    algorithm_version = 1
    Params = Params
    only_regions = ZONES

    @property
    def phases(self) -> Sequence[str]:
        return "arterial", self.params.venous

    def columns(self) -> list[Column]:
        return catalog.columns()

    def prepare(self) -> None:
        from hccdata.features.zot import statistics

        statistics.compile_kernels()

    def extract_phases(self, scans: Sequence[Scan]) -> dict[str, float]:
        from hccdata.features.zot import measures

        measured = []
        for phase, (volume, zone, tumor) in zip(self.phases, scans, strict=True):
            if not (zone and tumor):
                raise DataError(
                    f"the lesion is not drawn on the {phase} phase. Give that phase a mask with the same lesion "
                    'and reader, or add "carry_masks" to the cohort.'
                )
            measured.append(measures.of_phase(volume, tumor, zone, self.params))
        parts = zip(catalog.PHASES, [*measured, measures.ratios(*measured)], strict=True)
        return {f"{phase}_{name}": value for phase, values in parts for name, value in values.items()}
