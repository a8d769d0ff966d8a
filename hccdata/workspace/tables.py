"""The sections of a cohort file that read tables: which columns mean what."""

import codecs
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hccdata.columns import Timing
from hccdata.workspace.dates import DateOrder, Window
from hccdata.workspace.durations import TimeUnit
from hccdata.workspace.yaml_file import OneOrMore, Section, Text

ROW_NUMBER = "(row number)"
"""Stands for the id column of a table that has none."""


class Variable(Section):
    column: Text | None = None
    sql: Text | None = None
    unit: Text | None = None
    known: Timing | None = None
    """By default, what the vocabulary says."""
    type: Literal["number", "category"] | None = None
    values: dict[Text, Text] = {}
    """Replacements for what the cells say."""
    missing: OneOrMore[Text] = []

    @model_validator(mode="before")
    @classmethod
    def _from_column_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str | int | float) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.column) == bool(self.sql):
            raise ValueError('give either a "column" or an "sql" expression.')
        if self.sql and (self.values or self.missing or self.type):
            raise ValueError(
                '"values", "missing" and "type" describe a column. Put them into the expression.'
            )
        return self


class Outcome(Section):
    event: Text | None = None
    event_values: OneOrMore[Text] = ["1"]
    no_event_values: OneOrMore[Text] = ["0"]
    competing_values: OneOrMore[Text] = []
    competing_event: Text | None = None
    """The column with the `competing_values`, where it is not `event`."""
    classes: dict[Text, OneOrMore[Text]] = {}
    time: Text | None = None
    censor_time: Text | None = None
    competing_time: Text | None = None
    unit: TimeUnit | None = None
    date: Text | None = None
    censor_date: Text | None = None
    competing_date: Text | None = None

    @property
    def ends(self) -> dict[str, str]:
        """The column that tells when follow-up ended, for each way in which it can."""
        named = {
            "event": self.time or self.date,
            "competing": self.competing_time or self.competing_date,
            "censored": self.censor_time or self.censor_date,
        }
        return {kind: column for kind, column in named.items() if column}

    @property
    def columns(self) -> list[str]:
        return [*filter(None, (self.event, self.competing_event)), *self.ends.values()]

    @field_validator("classes", mode="before")
    @classmethod
    def _name_classes_by_value(cls, given: Any) -> Any:
        return {str(one): one for one in given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if (self.date or self.censor_date or self.competing_date) and (
            self.unit or self.time or self.censor_time or self.competing_time
        ):
            raise ValueError('give either times with a "unit", or dates.')
        if self.ends and "event" not in self.ends:
            raise ValueError('the event\'s own "time" or "date" is missing. Add it.')
        if not self.event and "censored" not in self.ends:
            raise ValueError('"event" is missing. Add it, or give "censor_time" for those without the event.')
        return self

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.classes and (len(self.classes) < 3 or self.model_fields_set - {"event", "classes"}):
            raise ValueError('"classes" lists three or more, and goes with "event" alone.')
        if self.competing_event and not self.competing_values:
            raise ValueError('"competing_event" needs "competing_values".')
        lists = [
            self.event_values,
            self.no_event_values,
            [] if self.competing_event else self.competing_values,
        ]
        listed = [one for values in self.classes.values() or lists for one in {*map(str.lower, values)}]
        if repeated := {value for value in listed if listed.count(value) > 1}:
            raise ValueError(f'"{min(repeated)}" is listed with two meanings. Keep it in one list.')
        return self


class TableFile(Section):
    file: Text
    patient_id: Text
    sheet: Text | None = None
    where: dict[Text, OneOrMore[Text]] = {}
    missing: OneOrMore[Text] = []
    decimal: Literal["point", "comma"] | None = None
    date_order: DateOrder | None = None
    encoding: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _require_id(cls, given: Any) -> Any:
        # Beside an unknown key, that key is the likelier fault.
        if isinstance(given, dict) and given.keys() <= cls.model_fields.keys() - {"patient_id"}:
            raise ValueError(
                f'"patient_id" is missing. Name the column of ids, or write `patient_id: {ROW_NUMBER}`.'
            )
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str) -> str:
        try:
            return codecs.lookup(given).name
        except LookupError:
            raise ValueError(f'"{given}" is no encoding. Try gb18030, cp932, cp949 or cp1251.') from None


class VariableTable(TableFile):
    variables: dict[Text, Variable] = {}


class ClinicalTable(VariableTable):
    lesion: Text | None = None
    index_date: Text | None = None
    site: Text | None = None
    outcomes: dict[Text, Outcome] = {}


class LabTable(VariableTable):
    """Dated measurements. With `test` and `value` it has a row per result, and variables name tests."""

    date: Text
    test: Text | None = None
    value: Text | None = None
    unit: Text | None = None
    window: Window = 90.0
    variables: dict[Text, Variable] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.test) != bool(self.value) or (self.unit and not self.test):
            raise ValueError('a table with a row per result needs both "test" and "value".')
        return self


class FeatureTableFile(TableFile):
    exclude: OneOrMore[Text] = []
    known: Timing = "before_treatment"
    lesion: Text | None = None
    phase: Text | None = None
    region: Text | None = None
    reader: Text | None = None
    date: Text | None = None
