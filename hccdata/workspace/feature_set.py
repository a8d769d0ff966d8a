"""features/NAME.yaml: which extractor runs on which images."""

from typing import Any, Literal

from pydantic import Field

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


class FeatureSet(Section):
    extractor: Text
    engine: Text | None = None
    images: ImageFilter = ImageFilter()
    regions: OneOrMore[Text] = Field(default=["tumor"], min_length=1)
    zone: ZoneSettings = ZoneSettings()
    lesions: Literal["all", "largest"] = "all"
    perturbed_reader: bool | Literal["if_needed"] = False
    as_stored: bool = False
    # The extractor validates its own parameters. Text is the path of a parameter file.
    params: Any = None
