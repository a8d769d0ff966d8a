"""What a model rests on: its features, how steadily they were chosen, and how much each moves the risk."""

from collections import Counter
from typing import Any

import numpy as np

from hccdata.models.pipeline import Pipeline
from hccdata.models.pooled import PooledPipeline
from hccdata.models.scaling import filled
from hccdata.models.scorers import Linear
from hccdata.models.selection import strongest

MOST_FEATURES = 200
MOST_ROWS = 200
FEATURES_AT_ONCE = 10


def attributions(pipeline: Pipeline, matrix: np.ndarray) -> dict[str, float]:
    """The mean change in risk when a feature is set to its typical value, for any learner.

    Of a very wide model, only the features that vary most with its risk are tried.
    """
    matrix = matrix[:: -(-len(matrix) // MOST_ROWS)]
    risks, terms = pipeline.risks(matrix), pipeline.design.terms
    tried = strongest(np.abs((risks - risks.mean(axis=0)).T @ filled(matrix)).max(axis=0), MOST_FEATURES)
    changes = {}
    # Several at once, since a forest's cost is mostly per call.
    for start in range(0, len(tried), FEATURES_AT_ONCE):
        columns = tried[start : start + FEATURES_AT_ONCE]
        copies = np.tile(matrix, (len(columns), 1, 1))
        copies[np.arange(len(columns)), :, columns] = 0
        changed = pipeline.risks(np.concatenate(copies)).reshape(len(columns), *risks.shape)
        for column, change in zip(columns, np.abs(changed - risks).mean(axis=(1, 2)), strict=True):
            changes[str(terms[column])] = float(change)
    return changes


def selections(pipeline: Pipeline | PooledPipeline, of_folds: list[list[str]]) -> list[dict[str, Any]]:
    """Rows of `selections`, from the stored pipeline and the features that each fold chose."""
    if isinstance(pipeline, PooledPipeline):
        return [] if pipeline.decision else selections(pipeline.leading, of_folds)
    counts = Counter(feature for selected in of_folds for feature in selected)
    kept, scorer = [str(term) for term in pipeline.design.terms], pipeline.predictor.scorers[0]
    has_coefficients = isinstance(scorer, Linear) and pipeline.threshold is not None
    values = (
        scorer.coefficients.tolist()
        if has_coefficients and isinstance(scorer, Linear)
        else [None] * len(kept)
    )
    coefficients = dict(zip(kept, values, strict=True))
    return [
        {
            "feature": feature,
            "fold_share": counts[feature] / len(of_folds),
            "is_in_model": feature in coefficients,
            "coefficient": coefficients.get(feature),
        }
        for feature in sorted({*counts, *kept})
    ]
