"""Pooled models as rows of `part_votes` and `part_weights`."""

from itertools import zip_longest
from typing import Any

import polars as pl

from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.pooled import PooledPipeline
from hccdata.models.recalibration import Sigmoid
from hccdata.models.scorers import Linear


def vote_rows(keys: pl.DataFrame, predicted: Predicted, pipeline: Pipeline | PooledPipeline) -> pl.DataFrame:
    """`keys` has a row for each predicted row."""
    if isinstance(pipeline, Pipeline):
        return pl.DataFrame()
    for across in (pl.Series("part", list(pipeline.parts)), pl.Series("class", pipeline.classes or [None])):
        keys = keys.join(across.to_frame(), how="cross", maintain_order="left_right")
    values = pl.DataFrame(predicted.pooled.reshape(-1, 3), ["parts", "votes", "mean_risk"], orient="row")
    return keys.hstack(values.get_columns()).filter(pl.col("parts") > 0, pl.col("votes").is_not_nan())


def weight_rows(pipeline: Pipeline | PooledPipeline) -> list[dict[str, Any]]:
    """A decision has none: the weights that it rests on stand with the model of each part."""
    if isinstance(pipeline, Pipeline) or pipeline.decision:
        return []
    [(part, model)] = pipeline.parts.items()
    fitted, rows = model.pipeline, []
    # A second scorer without classes is the competing event's.
    scorers = fitted.predictor.scorers[: len(model.classes) or 1]
    for name, scorer, calibrator in zip_longest(model.classes, scorers, fitted.calibrators):
        if isinstance(scorer, Linear):
            # Calibration flattens a class that the inner folds could not learn, whose weights are only noise.
            weights = scorer.coefficients * (calibrator.slope if isinstance(calibrator, Sigmoid) else 1)
            rows += [
                {"part": part, "class": name, "feature": str(term), "weight": weight}
                for term, weight in zip(fitted.design.terms, weights, strict=True)
            ]
    return rows
