"""studies/NAME.yaml: what is predicted, from what, and how that is validated."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from hccdata.errors import suggestion
from hccdata.workspace.durations import Days
from hccdata.workspace.oversampling import Oversampling
from hccdata.workspace.retraining import Retraining
from hccdata.workspace.selection import EVERY_SET, Keep, Lasso, Method, Selection
from hccdata.workspace.study_rows import StudyRows
from hccdata.workspace.validation import Parameter, Tuning, Validation, short_for
from hccdata.workspace.yaml_file import OneOrMore, Section, Text

CLINICAL = "clinical"
ELSEWHERE = "another workspace"
"""What an imported model was trained on. No cohort can have this name."""
FOR_IMPORTED = {"train_on", "external", "outcome", "features", "reader", "subgroups", "acknowledge", "report"}


def _threshold(given: Any) -> Any:
    if given in ("typical", "youden"):
        return given
    try:
        if 0 < float(given) < 1:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise ValueError(f'"{given}" is not a threshold. Write typical, youden, or a probability such as 0.5.')


LearnerName = Literal["logistic", "svm", "gbdt", "lightgbm", "catboost", "xgboost", "cox", "rsf"]
Times = Annotated[
    OneOrMore[Days],
    PlainSerializer(lambda times: [f"{days} days" for days in sorted(set(times))]),
]


class Combat(Section):
    by: Literal["site", "scanner"]
    adapt: bool = False
    """Whether an unseen site or scanner may be estimated from its own features, without its outcomes."""


class Report(Section):
    correction: Literal["holm", "bonferroni", "none"] = "holm"
    """For the tests in tables that compare groups."""
    side_by_side: OneOrMore[Text] = []
    """Representations to compare across the horizons."""
    kaplan_meier_by: OneOrMore[Text] = []
    """Clinical variables that split the patients in two. Those that the cohort lacks are passed over."""


class Study(StudyRows):
    train_on: Text
    external: OneOrMore[Text] = []
    horizons: Times = []
    skip_unsupported_horizons: bool = False
    censoring: Literal["weighted", "dropped"] = "weighted"
    paper_labels: bool = False
    """Whether the weighted models' predictions are also measured with early-censored patients dropped."""
    treatment: Text | None = None
    """The variable that holds each patient's treatment: no predictor, but a comparator and a subgroup."""

    representations: dict[Text, OneOrMore[Text]] = {}
    skip_empty_representations: bool = False
    final_representation: Text | None = None
    """The one to store, where it is settled beforehand rather than by the results."""
    imputation: Literal["median", "none"] = "median"
    clip_percent: float = Field(default=1.0, ge=0, le=25)
    combat: Annotated[Combat, short_for("by")] | None = None
    selection: Selection = {}
    oversampling: Annotated[Oversampling, short_for("method")] = Oversampling()
    learners: OneOrMore[LearnerName] = []
    parameters: dict[LearnerName, dict[str, Parameter]] = {}
    tuning: Annotated[Tuning, short_for("search")] = Tuning()
    calibration: Literal["none", "sigmoid", "isotonic"] = "none"
    threshold: Annotated[Literal["typical", "youden"] | float, BeforeValidator(_threshold)] = "typical"

    validation: Annotated[Validation, short_for("scheme")] = Validation()
    evaluate_at: Times = []
    subgroups: OneOrMore[Text] = []
    paper_order: bool = False
    acknowledge: OneOrMore[Text] = []
    report: Report = Report()
    retraining: Annotated[Retraining, short_for("schedule")] | None = None
    """With it, a standing hold-out decides whether a new model becomes current."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    preset: Text | None = None

    @property
    def is_imported(self) -> bool:
        return self.train_on == ELSEWHERE

    def selection_for(self, feature_set: str) -> list[Method]:
        """Unless told otherwise, clinical variables are all kept: they are few, and were chosen by people."""
        default: list[Method] = [Keep() if feature_set == CLINICAL else Lasso()]
        return self.selection.get(feature_set, self.selection.get(EVERY_SET, default))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.train_on in self.external:
            raise ValueError(f'"{self.train_on}" is trained on, so it cannot also be external.')
        for name in sorted(self.selection.keys() - {EVERY_SET, *self.features}):
            raise ValueError(
                f'selection names "{name}", which is not in features. {suggestion(name, self.features)}'
            )
        compared = [*self.representations, *self.parts, *self.decisions]
        for name in (name for name in compared if compared.count(name) > 1):
            raise ValueError(f'"{name}" is in two of representations, parts and decisions. Rename one.')
        if (final := self.final_representation) and final not in compared:
            raise ValueError(f'final_representation "{final}" is not defined. {suggestion(final, compared)}')
        if self.validation.scheme == "by_site" and self.combat == Combat(by="site"):
            raise ValueError(
                "by_site tests on a site that ComBat has not seen. Write `combat: {by: site, adapt: true}`."
            )
        if self.paper_labels and not self.horizons:
            raise ValueError("paper_labels is for horizons. Remove it, or add horizons.")
        if self.report.side_by_side and not self.horizons:
            raise ValueError("report.side_by_side is for horizons. Remove it, or add horizons.")
        known = [*self.representations, CLINICAL]
        for name in self.report.side_by_side if not self.skip_empty_representations else ():
            if name not in known:
                raise ValueError(
                    f'side_by_side names "{name}", which is no representation. {suggestion(name, known)}'
                )
        if self.evaluate_at and self.horizons:
            raise ValueError("evaluate_at is for time to event. Remove it, or remove horizons.")
        return self
