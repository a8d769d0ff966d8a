"""The part of a cohort's file that says where its slides are, and how ROIs are chosen on them."""

from typing import Annotated, Literal

from pydantic import Field

from hccdata.workspace.yaml_file import OneOrMore, Section, Text

Tissue = Literal["tumor", "non_tumor", "unknown"]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10_000)]
LARGEST_ROI_MM2 = 1.0
"""A worker holds an ROI whole, and this is 16 megapixels."""


class Rois(Section):
    area_mm2: float = Field(default=0.25, ge=0.001, le=LARGEST_ROI_MM2)
    tumor: Count = 20
    non_tumor: Count = 10
    seed: int = Field(default=0, ge=0)
    min_tissue: Share = 0.6
    min_sharpness: float = Field(default=0.4, ge=0)
    max_blood: Share = 0.2
    max_necrosis: Share = 0.3
    min_cells_per_mm2: float = Field(default=600, ge=0)

    @property
    def side_um(self) -> float:
        return 1000 * self.area_mm2**0.5

    def wanted_of(self, tissue: str) -> int:
        return self.non_tumor if tissue == "non_tumor" else self.tumor


class AnnotationNames(Section):
    """Which annotations are what, besides those with the usual words. `*` stands for any text."""

    tumor: OneOrMore[Text] = []
    non_tumor: OneOrMore[Text] = []
    excluded: OneOrMore[Text] = []


class SlideSources(Section):
    slides: OneOrMore[Text] = []
    rois: Rois = Rois()
    annotation_names: AnnotationNames = AnnotationNames()


class SlideFilter(Section):
    """The ROIs that a feature set measures."""

    tissue: OneOrMore[Tissue] = []
