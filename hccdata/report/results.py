"""Everything that a report is written from."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from hccdata.models.pipeline import Pipeline
from hccdata.models.target import Target
from hccdata.workspace.durations import describe
from hccdata.workspace.study import CLINICAL, Study

ESTIMATES = {
    "cross_validation": "cross-validation",
    "holdout": "hold-out validation",
    "external": "external validation",
}
"""Those that may be reported as performance."""


@dataclass(frozen=True)
class ModelFacts:
    id: str
    learner: str
    representation: str
    horizon_days: float | None
    is_current: bool
    """Whether the report is about it: it is current, or the newest in place of one that is."""
    threshold: float | None
    parameters: dict[str, Any]
    is_fallback: bool
    is_survival: bool
    classes: tuple[str, ...]
    pipeline: Pipeline | None = None
    """None for a model that pools its parts."""

    @property
    def at_horizon(self) -> str:
        """What sets its figures apart from those of the study's other horizons, to end a phrase with."""
        return f" at {describe(self.horizon_days)}" if self.horizon_days else ""

    def file_name(self, subject: str) -> str:
        return f"{subject}{self.at_horizon}".replace(" ", "_")


@dataclass(frozen=True)
class Results:
    name: str
    cohort: str
    study: Study
    is_synthetic: bool
    rows: pl.DataFrame
    """The training set, or for another cohort the rows that were scored."""
    ruled_out: list[tuple[str, int]]
    """For a cohort that is drawn from others, how many patients its rules left out for each reason, in order."""
    exclusions: pl.DataFrame
    """patient_id and reason, for all who are not in `rows`."""
    lesions_left_out: list[tuple[str, int]]
    """With a row per lesion, how many were left out for each reason."""
    clinical: pl.DataFrame
    """patient_id and the variables of every patient, included or not."""
    training_clinical: pl.DataFrame | None
    """For another cohort, the same of the patients that the model was trained on."""
    images: pl.DataFrame
    subgroups: dict[str, list[str]]
    """The patients of each."""
    models: list[ModelFacts]
    metrics: pl.DataFrame
    predictions: pl.DataFrame
    event_probabilities: pl.DataFrame
    selections: pl.DataFrame
    attributions: pl.DataFrame
    part_votes: pl.DataFrame
    part_weights: pl.DataFrame
    overlays: list[tuple[str, bytes]]
    """Captions and JPEGs of some ROIs, with their nuclei outlined."""
    second_readings: dict[str, tuple[str | None, int]]
    """By feature set: where it comes from, and how many rows of the training cohort have one."""
    versions: list[dict[str, str]]
    drift: pl.DataFrame
    out_of_range: pl.DataFrame
    contributions: pl.DataFrame
    decisions: list[str]
    """Why the current models are current, unless that is a matter of course."""
    warnings: list[str]
    """For the top of the page."""

    @property
    def is_training_cohort(self) -> bool:
        return self.cohort == self.study.train_on

    @property
    def current_models(self) -> list[ModelFacts]:
        return [model for model in self.models if model.is_current]

    @property
    def with_outcome(self) -> pl.DataFrame:
        """The rows whose outcome is known, in the form that the models predict."""
        model = self.models[0]
        if model.classes:
            return self.rows.filter(pl.col("class").is_in(model.classes))
        known = self.rows.drop_nulls("event").with_columns(pl.lit(None, pl.String).alias("class"))
        if model.is_survival or model.horizon_days:
            return known.drop_nulls("time_days")
        return known.with_columns(time_days=pl.lit(None, pl.Float64))

    @property
    def seen_in_training(self) -> list[str]:
        """The scored patients whom a current model was trained on."""
        is_current = pl.col("model_id").is_in([model.id for model in self.current_models])
        return self.predictions.filter(is_current, "was_trained_on")["patient_id"].unique().to_list()

    def comparator(self, model: ModelFacts) -> ModelFacts | None:
        """The clinical-only model that was validated on the same folds; the best, if there are several."""
        clinical = [
            other
            for other in self.models
            if other.representation == CLINICAL != model.representation
            and other.horizon_days == model.horizon_days
        ]
        return max(
            clinical, key=lambda other: (self.discrimination(other) or {}).get("value") or 0, default=None
        )

    def overall(self, model: ModelFacts) -> pl.DataFrame:
        return self.honest(model).filter(pl.col("subgroup").is_null())

    def honest(self, model: ModelFacts) -> pl.DataFrame:
        """The model's metrics that may be reported as performance, under the study's rule for censoring."""
        return self.metrics.filter(
            pl.col("model_id") == model.id,
            pl.col("estimate").is_in(list(ESTIMATES)),
            pl.col("censoring").fill_null(self.study.censoring) == self.study.censoring,
        )

    def headline_metric(self, model: ModelFacts) -> str:
        return "c_index" if model.is_survival else "auc"

    def discrimination(self, model: ModelFacts) -> dict[str, Any] | None:
        return next(
            self.overall(model).filter(metric=self.headline_metric(model)).iter_rows(named=True), None
        )

    def unseen(self, table: pl.DataFrame, model: ModelFacts) -> pl.DataFrame:
        """The model's rows of `predictions` or `event_probabilities`, beside each one's known outcome.

        There are none where too few patients were measured, since curves would show them one by one.
        """
        own = table.filter(pl.col("model_id") == model.id, pl.col("estimate").is_in(list(ESTIMATES)))
        own = own if self.discrimination(model) else own.clear()
        own = own.with_columns(pl.col("repeat").fill_null(0))
        own = own.rename({"time_days": "at_days", "class": "of_class"}, strict=False)
        outcomes = self.with_outcome.select(
            "patient_id", "lesion", "time_days", "event", "competing", "class"
        )
        return own.join(outcomes, ["patient_id", "lesion"], nulls_equal=True).sort(
            "repeat", "patient_id", "lesion"
        )

    def target(self, rows: pl.DataFrame, horizon_days: float | None) -> Target:
        return Target.of(rows, horizon_days, self.study.censoring)
