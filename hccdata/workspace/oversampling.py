"""The `oversampling` key of a study: which synthetic rows join the training rows."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hccdata.workspace.yaml_file import Section


class Oversampling(Section):
    method: Literal["none", "random", "smote", "kde"] = "none"
    added_per_event: float = Field(default=30 / 32, ge=0, le=20)
    added_per_other: float = Field(default=50 / 57, ge=0, le=20)
    """For each row without the event, or of any of several classes."""
    bandwidth: Literal["cross_validation", "silverman"] = "cross_validation"
    draws: int = Field(default=100_000, ge=1, le=10_000_000)
    criterion: Literal["worst", "product"] = "worst"
    """Of the errors in a draw's correlations, what the best draw has least of."""

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        changed = self.model_dump(exclude_defaults=True, exclude={"method"})
        if changed and self.method != "kde":
            raise ValueError(
                f'"{min(changed)}" has no effect on {self.method}. Remove it, or set method to kde.'
            )
        return self
