"""The `clinical` section of a cohort file: which columns of a spreadsheet mean what."""

from typing import Any, Self

from pydantic import model_validator

from hccdata.columns import Timing
from hccdata.workspace.durations import TimeUnit
from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class Variable(Section):
    column: Text
    unit: Text | None = None
    known: Timing = "before_treatment"

    @model_validator(mode="before")
    @classmethod
    def _from_column_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str | int | float) else given


class Outcome(Section):
    event: Text
    time: Text | None = None
    unit: TimeUnit | None = None
    event_values: OneOrMore[Text] = ["1"]
    no_event_values: OneOrMore[Text] = ["0"]
    competing_values: OneOrMore[Text] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.time and not self.unit:
            raise ValueError('"time" needs a "unit": days, weeks, months or years.')
        listed = [*self.event_values, *self.no_event_values, *self.competing_values]
        if repeated := {value for value in listed if listed.count(value) > 1}:
            raise ValueError(f'"{min(repeated)}" is listed with two meanings. Keep it in one list.')
        return self


class ClinicalTable(Section):
    file: Text
    patient_id: Text
    where: dict[Text, OneOrMore[Text]] = {}
    missing: OneOrMore[Text] = []
    variables: dict[Text, Variable] = {}
    outcomes: dict[Text, Outcome] = {}
