"""Pooled models as rows of `part_votes` and `part_weights`."""

from typing import Any

import numpy as np
import polars as pl

from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.pooled import PooledPipeline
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
    return [
        {"part": part, "class": name, "feature": str(term), "weight": weight}
        for name, scorer in zip(model.classes or [None], model.pipeline.predictor.scorers, strict=False)
        if isinstance(scorer, Linear)
        for term, weight in zip(model.pipeline.design.terms, np.asarray(scorer.coefficients), strict=True)
    ]
