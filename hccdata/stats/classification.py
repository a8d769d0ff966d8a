"""Calls made at a threshold: a row is called positive when its risk is at or above it."""

import numpy as np


def confusion_metrics(tp: float, fn: float, fp: float, tn: float) -> dict[str, float]:
    """From the counts of true and false positives and negatives. A ratio over zero is NaN."""

    def ratio(part: float, whole: float) -> float:
        return float(part / whole) if whole else np.nan

    recall, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    ppv, npv = ratio(tp, tp + fp), ratio(tn, tn + fn)
    return {
        "accuracy": ratio(tp + tn, tp + fn + fp + tn),
        "recall": recall,
        "specificity": specificity,
        "precision": ppv,
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "youden": recall + specificity - 1,
        "ppv": ppv,
        "npv": npv,
        # The predictive ratios compare a call's being right with the opposite call's being wrong.
        "ppr": ratio(ppv, 1 - npv),
        "npr": ratio(1 - ppv, npv),
        "psi": ppv + npv - 1,
    }


def call_metrics(event: np.ndarray, called: np.ndarray, weight: np.ndarray | None = None) -> dict[str, float]:
    tn, fp, fn, tp = np.bincount(2 * event + called, weight, minlength=4).tolist()
    return confusion_metrics(tp, fn, fp, tn)


def roc_curve(
    event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    """False-positive rates, true-positive rates and their thresholds, from the highest down."""
    from sklearn import metrics

    return metrics.roc_curve(event, risk, sample_weight=weight, drop_intermediate=False)


def youden_threshold(event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None) -> float:
    """Maximises sensitivity plus specificity. It lies midway between two risks, to serve new patients best."""
    false_positive, true_positive, thresholds = (values[1:] for values in roc_curve(event, risk, weight))
    best = int(np.argmax(true_positive - false_positive))
    return float(thresholds[best : best + 2].mean())


def net_benefit(
    event: np.ndarray, risk: np.ndarray, thresholds: np.ndarray, weight: np.ndarray | None = None
) -> np.ndarray:
    """The decision curve: true positives per patient, less false positives at the threshold's odds.

    For a censored outcome, pass the event by a horizon and its `censoring_weights`.
    """
    weight = np.ones(len(risk)) if weight is None else weight
    treated = risk >= thresholds[:, None]
    harm = thresholds / (1 - thresholds)
    return (treated @ (weight * event) - harm * (treated @ (weight * ~event))) / weight.sum()
