"""The part of a cohort's file that says where its scans and masks are."""

from typing import Literal

from pydantic import Field

from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class PhaseRule(Section):
    """Names the DICOM series that meet all its conditions and have as many parts as it has phases."""

    description: Text | None = None
    patient_id: Text | None = None
    series: Text | None = None
    phase: OneOrMore[Text] = Field(min_length=1)


class SegmentNames(Section):
    """Which segments of a SEG or RTSTRUCT are what, in place of the usual words. `*` stands for any text."""

    lesion: OneOrMore[Text] = []
    liver: OneOrMore[Text] = []


class CarryMasks(Section):
    """Phases that take their masks from another phase of the same examination."""

    source: Text = Field(alias="from")
    to: OneOrMore[Text] = Field(min_length=1)


class ImageSources(Section):
    images: OneOrMore[Text] = []
    dicom: OneOrMore[Text] = []
    patient_from: Literal["tag", "folder"] = "tag"
    phases: OneOrMore[PhaseRule] = []
    segments: SegmentNames = SegmentNames()
    carry_masks: CarryMasks | None = None

    @property
    def has_images(self) -> bool:
        return bool(self.images or self.dicom)
