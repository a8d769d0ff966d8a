"""Where a fitted model itself comes close to holding a patient's row."""

from collections.abc import Iterable, Iterator

import numpy as np

from hccdata.errors import HccdataError, some_of
from hccdata.models.contributions import Prepared
from hccdata.models.forest import Forest
from hccdata.models.scaling import filled
from hccdata.models.scorers import BoostedTrees, RadialKernel, SurvivalForest
from hccdata.models.training_summary import SMALLEST_GROUP, TrainingSummary

MOST_LONE_LEAVES = 0.02
"""As a share. A bootstrap makes a few, whatever the least size of a leaf."""
MOST_LONE_CATEGORIES = 3


def disclosures(prepared: Iterable[Prepared], patients: np.ndarray) -> Iterator[str]:
    """What to know before sharing a model with these training rows. It raises for one that must not be shared."""
    for one in prepared:
        for scorer in one.pipeline.predictor.scorers:
            if isinstance(scorer, RadialKernel):
                raise HccdataError(
                    f"An SVM with a radial kernel consists of {len(scorer.support_vectors)} training rows, so it "
                    "cannot leave the workspace. Export a model with a linear kernel, or another learner's."
                )
            if isinstance(scorer, SurvivalForest):
                yield _of_forest(scorer.forest, filled(one.matrix), patients[one.owners])
            if isinstance(scorer, BoostedTrees):
                yield "Trees split at or between training patients' values, and a leaf may rest on very few patients."
        for harmonisation in filter(None, (part.harmonisation for part in one.pipeline.design.preparations)):
            yield "ComBat's effects name your sites or scanners."
            if not harmonisation.adapts:
                yield "Without `adapt: true` under `combat:`, the model refuses any other site or scanner."


def rare_categories(shared: TrainingSummary) -> Iterator[str]:
    """Likewise. With a row per lesion, a variable that holds a record number gives a term for each patient."""
    for name, one in shared.distributions.items():
        if (lone := sum(count <= 1 for count in one.categories.values())) > MOST_LONE_CATEGORIES:
            raise HccdataError(
                f'The model has {lone} categories of "{name}" that a single patient has, which may identify them. '
                "Merge them with `values:`, or drop the variable, and retrain."
            )
        if rare := [category for category, count in one.categories.items() if count < SMALLEST_GROUP]:
            yield f'It names categories of "{name}" that under {SMALLEST_GROUP} patients have: {some_of(rare, 50)}.'


def _of_forest(forest: Forest, matrix: np.ndarray, patients: np.ndarray) -> str:
    lone = leaves = 0
    for tree, reached in zip(forest.trees, forest.leaves(matrix), strict=True):
        members = np.bincount(np.unique([reached, patients], axis=1)[0], minlength=len(tree.hazard))
        lone, leaves = lone + int((members == 1).sum()), leaves + len(tree.hazard)
    said = f"Of the forest's {leaves:,} leaves, {lone:,} hold a single training patient"
    if lone > MOST_LONE_LEAVES * leaves:
        raise HccdataError(
            f"{said}, whose features and time of event they give away. Raise min_leaf_rows, and retrain."
        )
    return f"{said}. A leaf bounds its patients' features, and shows their times of event to the nearest of 20 quantiles."
