"""The part of a study's file that decides the rows and columns of its training set."""

from typing import Literal

from pydantic import Field

from hccdata.columns import Timing
from hccdata.workspace.dates import Window
from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class StudyRows(Section):
    outcome: Text
    features: OneOrMore[Text] = Field(min_length=1)
    predict_at: Timing = "before_treatment"
    unit: Literal["patient", "lesion"] = "patient"
    lesions: Literal["largest", "mean", "volume_weighted"] = "largest"
    reader: OneOrMore[Text] = []
    """Whose masks count, in order of preference. By default anyone's, in the order of their names."""
    scan_window: Window = 365.25
    missing_phases: Literal["gaps", "exclude"] = "gaps"
