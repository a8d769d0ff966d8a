"""The `validation` and `tuning` keys of a study: how patients are split, outside and inside."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hccdata.workspace.yaml_file import Section

Fraction = Annotated[float, Field(gt=0, lt=1)]

_KEYS_OF_SCHEME = {
    "k_fold": {"folds", "repeats"},
    "leave_one_out": set(),
    "by_site": set(),
    "holdout": {"test_fraction"},
    "by_date": {"test_fraction", "test_from"},
}


def short_for(key: str) -> BeforeValidator:
    """Lets a single word stand for a section that has it under `key`."""
    return BeforeValidator(lambda given: {key: given} if isinstance(given, str) else given)


class Validation(Section):
    scheme: Literal["k_fold", "leave_one_out", "by_site", "holdout", "by_date"] = "k_fold"
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=3, ge=1, le=1000)
    test_fraction: Fraction = 0.3
    test_from: date | None = None
    bootstraps: int | None = Field(default=None, ge=20, le=100_000)

    @property
    def is_held_out(self) -> bool:
        """Whether there is one test set, which the stored model never sees."""
        return self.scheme in ("holdout", "by_date")

    @property
    def refitting_factor(self) -> int:
        """Resampling patients misses the variance that comes from refitting on other patients, which is about as large.

        In leave-one-out it is twice as large, since a feature that matches the outcome by luck serves every fold.
        """
        return 3 if self.scheme == "leave_one_out" else 2

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        changed = self.model_dump(exclude_defaults=True, exclude={"scheme", "bootstraps"})
        for key in sorted(changed.keys() - _KEYS_OF_SCHEME[self.scheme]):
            suited = " or ".join(scheme for scheme, keys in _KEYS_OF_SCHEME.items() if key in keys)
            raise ValueError(f'"{key}" has no effect on {self.scheme}. Remove it, or set scheme to {suited}.')
        return self


class Tuning(Section):
    search: Literal["grid", "random", "bayesian", "runs"] | None = None
    trials: int = Field(default=20, ge=1)
    folds: int = Field(default=3, ge=2)
    test_fraction: Fraction | None = None
    """Makes the folds random splits with this share held out."""
    race: bool = False


class Range(Section):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale.")
        return self


def _range_or_values(given: Any) -> Any:
    if given == []:
        raise ValueError("the list is empty. Give the values to try.")
    return Range.model_validate(given) if isinstance(given, dict) else given


Parameter = Annotated[Any, BeforeValidator(_range_or_values)]
"""A value, a list of values to try, or a `Range`."""
