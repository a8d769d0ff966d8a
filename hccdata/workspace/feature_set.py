"""features/NAME.yaml: which extractor runs on which images."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hccdata.workspace.slides import SlideFilter
from hccdata.workspace.yaml_file import OneOrMore, Section, Text
from hccdata.workspace.zone import ZoneSettings

PERTURBED = "perturbed"
"""The reader that `perturbed_reader` adds."""
FEWEST_READ_TWICE = 10
"""With fewer patients, two people's agreement cannot be measured, and perturbed masks are needed."""


class ImageFilter(Section):
    modality: Text | None = None
    phase: OneOrMore[Text] = []
    reader: OneOrMore[Text] = []


class Segmenting(Section):
    """All that decides a segmenter's masks."""

    weights: str = Field(pattern="^[0-9a-f]{64}$")
    smallest_lesion_ml: float
    phase: list[str]


class FeatureSet(Section):
    extractor: Text
    engine: Text | None = None
    images: ImageFilter = ImageFilter()
    slides: SlideFilter | None = None
    regions: OneOrMore[Text] = Field(default=["tumor"], min_length=1)
    zone: ZoneSettings = ZoneSettings()
    lesions: Literal["all", "largest"] = "all"
    perturbed_reader: bool | Literal["if_needed"] = False
    as_stored: bool = False
    # The extractor validates its own parameters. Text is the path of a parameter file.
    params: Any = None
    segmenters: dict[str, Segmenting] = {}
    """Filled in for the readers that are segmenters, so that a model's record keeps their weights."""
    nuclei_weights: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    """Filled in likewise, for nuclei that a network finds."""

    @property
    def is_of_slides(self) -> bool:
        return self.slides is not None or self.extractor in ("nuclei", "nuclei_roi")

    @property
    def chosen(self) -> tuple[ImageFilter, SlideFilter | None]:
        return self.images, self.slides

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        of_slides = {"extractor", "slides", "params", "nuclei_weights"}
        of_scans = set(self.model_dump(exclude_defaults=True)) - of_slides
        if self.is_of_slides and of_scans:
            raise ValueError(
                f'"{min(of_scans)}" is for scans, and this feature set measures slides. Remove it.'
            )
        return self
