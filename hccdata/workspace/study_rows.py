"""The part of a study's file that decides the rows and columns of its training set."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hccdata.columns import Timing
from hccdata.errors import suggestion
from hccdata.workspace.dates import Window
from hccdata.workspace.outcome_groups import Groups
from hccdata.workspace.parts import Decision, Part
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
    parts: dict[Text, Part] = {}
    parts_per_patient: int = Field(default=2000, ge=1, le=10**9)
    """In each tissue. It bounds memory, and adds at most about a point of error to a percentage."""
    decisions: dict[Text, Decision] = {}

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        for name, part in self.parts.items():
            if part.features not in self.features:
                advice = suggestion(part.features, self.features)
                raise ValueError(
                    f'the part "{name}" reads "{part.features}", which is not in features. {advice}'
                )
            if len(set(part.classes)) == 1:
                raise ValueError(
                    f'the part "{name}" has one class, and nothing to tell it from. Add another.'
                )
            if self.unit == "lesion":
                raise ValueError('parts are pooled per patient. Remove them, or "unit: lesion".')
        for name in sorted({part for one in self.decisions.values() for part in one.parts} - set(self.parts)):
            raise ValueError(
                f'a decision reads "{name}", which is not in parts. {suggestion(name, self.parts)}'
            )
        return self
