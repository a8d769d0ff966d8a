"""The part of a study's file that decides the rows and columns of its training set."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hccdata.columns import Timing
from hccdata.workspace.dates import Window
from hccdata.workspace.outcome_groups import Groups
from hccdata.workspace.yaml_file import OneOrMore, Section, Text


def _cutoff(written: str) -> str:
    if not (parts := re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*([^\d,.].*|10\^.*)?", written)):
        raise ValueError(f'"{written}" is not a cut-off. Write it like "25 ng/mL".')
    return " ".join(filter(None, parts.groups())).strip()


class StudyRows(Section):
    outcome: Text
    groups: Groups = {}
    include: dict[Text, Text] = {}
    """Rules in SQL, by name, that each patient or lesion must meet."""
    features: OneOrMore[Text] = Field(min_length=1)
    predict_at: Timing = "before_treatment"
    unit: Literal["patient", "lesion"] = "patient"
    lesions: Literal["largest", "mean", "volume_weighted"] = "largest"
    reader: OneOrMore[Text] = []
    """Whose masks count, in order of preference. By default anyone's, in the order of their names."""
    scan_window: Window = 365.25
    missing_phases: Literal["gaps", "exclude"] = "gaps"
    cutoffs: dict[Text, Annotated[Text, AfterValidator(_cutoff)]] = {}
