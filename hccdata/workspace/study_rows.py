"""The part of a study's file that decides the rows and columns of its training set."""

from typing import Literal

from pydantic import Field

from hccdata.columns import Timing
from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class StudyRows(Section):
    outcome: Text
    features: OneOrMore[Text] = Field(min_length=1)
    predict_at: Timing = "before_treatment"
    unit: Literal["patient"] = "patient"
    lesions: Literal["largest", "mean", "volume_weighted"] = "largest"
