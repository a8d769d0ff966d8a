"""The `parts` and `decisions` keys of a study: models of a patient's ROIs or nuclei, and rules over them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hccdata.workspace.validation import Parameter
from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class Part(Section):
    """Rows of a feature set, each of which is given its patient's outcome to learn from."""

    features: Text
    tissue: Literal["tumor", "non_tumor"] | None = None
    classes: OneOrMore[Text] = []
    """The only ones to learn from. Every patient's parts are still called, as one of them."""
    sample: int | None = Field(default=None, ge=10)
    """The most rows to learn from."""
    optional: bool = False
    """Whether a patient who has none stays in the study."""
    parameters: dict[Text, dict[str, Parameter]] = {}
    """In place of the study's."""


class Value(Section):
    """One number per patient, from the calls on their parts."""

    part: Text
    mean_probability: Text | None = None
    percent_called: Text | None = None

    @property
    def of_class(self) -> str:
        return self.mean_probability or self.percent_called or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.mean_probability) == bool(self.percent_called):
            raise ValueError("name a class under either mean_probability or percent_called.")
        return self


class Decision(Section):
    values: dict[Text, Value] = Field(min_length=1)
    sql: Text
    """An expression over the values that gives a class."""

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(sorted({value.part for value in self.values.values()}))
