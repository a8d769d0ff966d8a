"""The `selection` key of a study: which methods choose among each feature set's columns."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from hccdata.errors import suggestion
from hccdata.workspace.yaml_file import OneOrMore, Section, Text

EVERY_SET = "*"


class Keep(Section):
    method: Literal["none"] = "none"


class Lasso(Section):
    method: Literal["lasso"] = "lasso"
    folds: int = Field(default=5, ge=2)
    balanced: bool = False
    """Whether the rows with the event weigh as much in all as those without."""


class Combinations(Section):
    method: Literal["combinations"] = "combinations"
    size: int = Field(default=4, ge=1, le=8)
    correlation: Literal["pearson", "spearman"] = "pearson"
    most_correlation: float = Field(default=0.3, gt=0, le=1)
    p_below: float = Field(default=0.001, gt=0, le=1)
    otherwise: Literal["best", "nothing"] = "best"
    """What is kept when no combination is significant."""


class Univariable(Section):
    method: Literal["univariable"] = "univariable"
    p_below: float = Field(default=0.1, gt=0, le=1)


class BackwardAic(Section):
    method: Literal["backward_aic"] = "backward_aic"


class ForestImportance(Section):
    method: Literal["forest"] = "forest"
    top: int = Field(default=20, ge=1)
    trees: int = Field(default=300, ge=1)
    forests: int = Field(default=1, ge=1)


class Icc(Section):
    method: Literal["icc"] = "icc"
    above: float = Field(default=0.75, ge=0, lt=1)


Method = Keep | Icc | Lasso | Combinations | Univariable | BackwardAic | ForestImportance
_NAMES = [kind.model_fields["method"].default for kind in get_args(Method)]


def _named(given: Any) -> Any:
    if isinstance(given, Section):
        return given
    written = given if isinstance(given, dict) else {"method": given}
    if (name := written.get("method")) not in _NAMES:
        raise ValueError(f'"{name}" is not a method of selection. {suggestion(str(name), _NAMES)}')
    return written


def _by_feature_set(given: Any) -> Any:
    return given if isinstance(given, dict) and "method" not in given else {EVERY_SET: given}


Chain = OneOrMore[Annotated[Method, Field(discriminator="method"), BeforeValidator(_named)]]
Selection = Annotated[dict[Text, Chain], BeforeValidator(_by_feature_set)]
