"""Checks a pipeline that came from elsewhere. Compiled kernels trust their indices, and a circle would never end."""

import numpy as np

from hccdata.models.forest import HAZARD_KNOTS, Forest
from hccdata.models.pipeline import Pipeline
from hccdata.models.pooled import PooledPipeline
from hccdata.models.scorers import LEAF, BoostedTrees, Nodes, SurvivalForest
from hccdata.models.training_summary import TrainingSummary, input_name
from hccdata.workspace.study import Study

MOST_DEPTH = 1000


def check_sound(
    pipeline: Pipeline | PooledPipeline, classes: tuple[str, ...], study: Study, summary: TrainingSummary
) -> None:
    """Raises a ValueError, or whatever NumPy does."""
    if isinstance(pipeline, Pipeline):
        _check_predicts(pipeline, len(classes) or 1)
        read = {term.column for term in pipeline.design.terms}
        is_whole = read <= summary.kinds.keys()
    else:
        parts, values = pipeline.parts, pipeline.decision.values.values() if pipeline.decision else ()
        for one in parts.values():
            _check_predicts(one.pipeline, len(one.classes) if len(one.classes) > 2 else 1)
        read = {
            input_name(name, term.column) for name, one in parts.items() for term in one.pipeline.design.terms
        }
        named = {*(name for one in parts.values() for name in one.classes), *(one.of_class for one in values)}
        is_whole = bool(parts) and {one.part for one in values} <= parts.keys() <= study.parts.keys()
        is_whole &= pipeline.classes == classes and named <= set(classes)
    if not is_whole or read != summary.distributions.keys():
        raise ValueError("its pieces do not fit one another")
    if any(one.patients > summary.patients for one in summary.distributions.values()):
        raise ValueError("its counts of patients do not add up")


def _check_predicts(pipeline: Pipeline, risks: int) -> None:
    width = len(pipeline.design.terms)
    for scorer in pipeline.predictor.scorers:
        if isinstance(scorer, SurvivalForest):
            checked_depth(as_sum(scorer.forest), width)
        elif isinstance(scorer, BoostedTrees):
            checked_depth(scorer, width)
    matrix = pipeline.design.matrix(np.full((2, width), np.nan), None)
    with np.errstate(all="ignore"):
        predicted = pipeline.predict(matrix)
    if (
        matrix.shape != (2, width)
        or predicted.risks.shape != (2, risks)
        or not np.isfinite(predicted.risks).all()
    ):
        raise ValueError("it gives no risk for a typical patient")


def checked_depth(trees: BoostedTrees, width: int) -> int:
    """The most splits on the way to a leaf, provided that every way leads to one."""
    arrays = [getattr(trees, name) for name in Nodes._fields]
    if trees.roots.ndim != 1 or {one.shape for one in arrays} != {(trees.feature.size,)}:
        raise ValueError("a tree's arrays differ in length")
    if not _are_within(trees.feature, LEAF, width):
        raise ValueError("a tree splits on a column that the model lacks")
    nodes, unvisited = trees.roots, len(trees.feature)
    for depth in range(MOST_DEPTH):
        if (unvisited := unvisited - len(nodes)) < 0 or not _are_within(nodes, 0, len(trees.feature)):
            break
        splits = nodes[trees.feature[nodes] != LEAF]
        if not (nodes := np.concatenate([trees.left[splits], trees.right[splits]])).size:
            return depth
    raise ValueError("a tree's branches do not all end in a leaf")


def as_sum(forest: Forest, horizon_days: float | None = None) -> BoostedTrees:
    """Trees that add up to the forest's risk, or to its cumulative hazard at a horizon."""
    if len(forest.knots) > HAZARD_KNOTS:
        raise ValueError("a forest has too many knots")
    units = np.eye(len(forest.knots) + 1)[1:]
    at_knots = np.array(
        [
            np.interp(horizon_days, [0, *forest.knots], unit) if horizon_days else 1 / len(units)
            for unit in units
        ]
    )
    trees = []
    for tree in forest.trees:
        feature, child, value = np.array(tree.feature), np.array(tree.child), np.array(tree.threshold)
        if not len(feature) == len(child) == len(value) > 0:
            raise ValueError("a tree's arrays differ in length")
        leaves = feature == LEAF
        if not (
            _are_within(child[leaves], 0, len(tree.hazard)) and _are_within(child[~leaves], 1, len(child) - 1)
        ):
            raise ValueError("a tree's branches do not all end in a leaf")
        value[leaves] = (np.array(tree.hazard) @ at_knots)[child[leaves]] / len(forest.trees)
        trees.append(Nodes(feature, value, child, child + 1, np.zeros_like(child)))
    return BoostedTrees.of(trees, 0.0)


def _are_within(indices: np.ndarray, least: int, beyond: int) -> bool:
    return bool(((least <= indices) & (indices < beyond)).all())
