"""studies/NAME.yaml: what is predicted, from what, and how that is validated."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hccdata.workspace.durations import Days
from hccdata.workspace.study_rows import StudyRows
from hccdata.workspace.yaml_file import OneOrMore, Section, Text

Selection = Literal["lasso", "none"]


class Validation(Section):
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=3, ge=1, le=1000)


class Study(StudyRows):
    train_on: Text
    external: OneOrMore[Text] = []
    horizons: OneOrMore[Days] = []
    learners: OneOrMore[Literal["lightgbm", "cox"]] = []
    selection: Selection = "lasso"
    validation: Validation = Validation()
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.train_on in self.external:
            raise ValueError(f'"{self.train_on}" is trained on, so it cannot also be external.')
        return self
