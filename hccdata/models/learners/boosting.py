"""Four libraries' gradient boosting, under one set of parameters."""

import json
import re
from abc import abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import logit

from hccdata.models.learners.boosting_kernels import BINS
from hccdata.models.learners.learner import Learner, known_rows
from hccdata.models.scorers import LEAF, BoostedTrees, Nodes, Scorer
from hccdata.models.target import Target
from hccdata.workspace.validation import Range

Share = Annotated[float, Field(gt=0, le=1)]

CATBOOST_FEWEST_ROWS = 15


class Boosting(Learner):
    """Shallow trees that learn slowly: the libraries' own defaults barely split, or memorise, a hundred patients."""

    trees: PositiveInt = 100
    learning_rate: PositiveFloat = 0.03
    depth: int = Field(default=2, ge=1, le=12)
    row_fraction: Share = 0.8
    feature_fraction: Share = 0.5

    space = {"learning_rate": Range(low=0.01, high=0.2, log=True), "depth": [1, 2, 4]}
    takes_gaps = True

    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        return self.export(self.grow(*known_rows(matrix.astype(np.float32), target), seed))

    @abstractmethod
    def grow(self, matrix: np.ndarray, label: np.ndarray, weight: np.ndarray, seed: int) -> Any:
        """The library's own model."""

    @abstractmethod
    def export(self, grown: Any) -> BoostedTrees: ...


class Gbdt(Boosting):
    min_leaf_rows: PositiveInt = 5

    takes_gaps = False

    def grow(self, matrix: np.ndarray, label: np.ndarray, weight: np.ndarray, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier

        return GradientBoostingClassifier(
            n_estimators=self.trees,
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            subsample=self.row_fraction,
            max_features=self.feature_fraction,
            min_samples_leaf=self.min_leaf_rows,
            random_state=seed,
        ).fit(matrix, label, weight)

    def export(self, grown: Any) -> BoostedTrees:
        def nodes(tree: Any) -> Nodes:
            is_leaf = tree.children_left < 0
            value = np.where(is_leaf, tree.value.ravel() * self.learning_rate, tree.threshold)
            feature = np.where(is_leaf, LEAF, tree.feature)
            return Nodes(feature, value, tree.children_left, tree.children_right, tree.missing_go_to_left)

        intercept = logit(grown.init_.class_prior_[1])
        return BoostedTrees.of((nodes(tree.tree_) for tree in grown.estimators_[:, 0]), intercept)


class LightGbm(Boosting):
    min_leaf_rows: PositiveInt = 5
    l2: NonNegativeFloat = 1.0

    def grow(self, matrix: np.ndarray, label: np.ndarray, weight: np.ndarray, seed: int) -> Any:
        import lightgbm

        settings = {
            "objective": "binary", "learning_rate": self.learning_rate, "max_depth": self.depth,
            "num_leaves": 2**self.depth, "bagging_fraction": self.row_fraction, "bagging_freq": 1,
            "feature_fraction": self.feature_fraction, "min_data_in_leaf": self.min_leaf_rows,
            "lambda_l2": self.l2, "max_bin": BINS, "feature_pre_filter": False, "force_col_wise": True,
            "seed": seed, "num_threads": 1, "verbosity": -1,
        }  # fmt: skip
        rows = lightgbm.Dataset(matrix, label, weight=weight)
        return lightgbm.train(settings, rows, self.trees, keep_training_booster=True)

    def export(self, grown: Any) -> BoostedTrees:
        """All trees are read at once: one by one, reading them takes as long as growing them."""
        text = grown.model_to_string()

        def field(name: str, kind: type = int) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), kind)

        leaves, cuts, rule = field("num_leaves"), field("threshold", float), field("decision_type")
        # The splits of all trees come first, then their leaves, which a tree numbers from -1 down.
        first_split, first_leaf = (leaves - 1).cumsum() - (leaves - 1), len(cuts) + leaves.cumsum() - leaves
        tree = np.arange(len(leaves)).repeat(leaves - 1)

        def of_splits(values: np.ndarray) -> np.ndarray:
            return np.append(values, np.full(leaves.sum(), LEAF))

        def children(child: np.ndarray) -> np.ndarray:
            return of_splits(np.where(child >= 0, first_split[tree] + child, first_leaf[tree] + ~child))

        return BoostedTrees(
            intercept=0.0,
            roots=np.where(leaves > 1, first_split, first_leaf),
            feature=of_splits(field("split_feature")),
            value=np.append(cuts, field("leaf_value", float)),
            left=children(field("left_child")),
            right=children(field("right_child")),
            # A column that had no gaps treats one as 0.
            gap_goes_left=of_splits(np.where(rule & 8, rule & 2 > 0, cuts >= 0)),
        )


class XgBoost(Boosting):
    min_child_weight: NonNegativeFloat = 1.0
    l2: NonNegativeFloat = 1.0

    def grow(self, matrix: np.ndarray, label: np.ndarray, weight: np.ndarray, seed: int) -> Any:
        import xgboost

        settings = {
            "objective": "binary:logistic", "eta": self.learning_rate, "max_depth": self.depth,
            "subsample": self.row_fraction, "colsample_bytree": self.feature_fraction,
            "min_child_weight": self.min_child_weight, "lambda": self.l2, "max_bin": BINS,
            "base_score": np.average(label, weights=weight), "seed": seed, "nthread": 1,
        }  # fmt: skip
        return xgboost.train(settings, xgboost.DMatrix(matrix, label, weight=weight, nthread=1), self.trees)

    def export(self, grown: Any) -> BoostedTrees:
        def nodes(tree: dict[str, Any]) -> Nodes:
            left, value = np.array(tree["left_children"]), np.array(tree["split_conditions"], np.float32)
            value = np.where(left < 0, value, just_below(value))
            feature = np.where(left < 0, LEAF, tree["split_indices"])
            return Nodes(feature, value, left, tree["right_children"], tree["default_left"])

        saved = json.loads(grown.save_raw("json"))["learner"]
        prevalence = float(saved["learner_model_param"]["base_score"].strip("[]"))
        return BoostedTrees.of(map(nodes, saved["gradient_booster"]["model"]["trees"]), logit(prevalence))


def just_below(thresholds: np.ndarray) -> np.ndarray:
    """XGBoost sends left what is strictly below its threshold, in single precision."""
    return np.nextafter(thresholds, np.float32(-np.inf))


class CatBoost(Boosting):
    l2: NonNegativeFloat = 1.0

    def grow(self, matrix: np.ndarray, label: np.ndarray, weight: np.ndarray, seed: int) -> Any:
        import catboost

        # It fails if a tree's sample happens to be empty.
        row_fraction = self.row_fraction if len(label) * self.row_fraction >= CATBOOST_FEWEST_ROWS else 1.0
        settings = {
            "loss_function": "Logloss", "iterations": self.trees, "learning_rate": self.learning_rate,
            "depth": self.depth, "bootstrap_type": "Bernoulli", "subsample": row_fraction,
            "rsm": self.feature_fraction, "l2_leaf_reg": self.l2, "border_count": BINS, "boost_from_average": True,
            "leaf_estimation_iterations": 1, "random_seed": seed, "thread_count": 1,
            "logging_level": "Silent", "allow_writing_files": False,
        }  # fmt: skip
        return catboost.CatBoost(settings).fit(
            catboost.Pool(matrix, label.astype(int), weight=weight, thread_count=1)
        )

    def export(self, grown: Any) -> BoostedTrees:
        def nodes(tree: dict[str, Any]) -> Nodes:
            # Each level has one split, and the last listed gives the highest bit of a leaf's number.
            levels = reversed(tree["splits"] or [])
            splits = [split for level, split in enumerate(levels) for _ in range(2**level)]
            feature = [split["float_feature_index"] for split in splits] + [LEAF] * len(tree["leaf_values"])
            value, node = [split["border"] for split in splits] + tree["leaf_values"], np.arange(len(feature))
            return Nodes(feature, value, 2 * node + 1, 2 * node + 2, np.ones_like(node))

        with TemporaryDirectory() as folder:
            grown.save_model(str(file := Path(folder, "model.json")), format="json")
            trees = json.loads(file.read_bytes())["oblivious_trees"]
        return BoostedTrees.of(map(nodes, trees), grown.get_scale_and_bias()[1])
