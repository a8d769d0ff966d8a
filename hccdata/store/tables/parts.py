"""What models of a patient's ROIs or nuclei have learnt and called."""

from hccdata.store.tables.models import ESTIMATE, REPEAT
from hccdata.store.tables.table import INTEGER, MODEL, NUMBER, PATIENT, TEXT, Table

_PART = {
    "part": (TEXT, "Its name under the study's `parts`"),
    "class": (TEXT, "The class; null for an outcome without classes"),
}

PART_VOTES = Table(
    "part_votes",
    "Beside each prediction that is pooled from a patient's parts, one row per kind of part and class.",
    MODEL
    | PATIENT
    | ESTIMATE
    | REPEAT
    | _PART
    | {
        "parts": (INTEGER, "How many of them were called"),
        "votes": (INTEGER, "How many of those were called this class, or high risk"),
        "mean_risk": (NUMBER, "Their mean probability, or for time to event their mean score"),
    },
    shown="with_past_models",
)
PART_WEIGHTS = Table(
    "part_weights",
    "For a linear model of one kind of part, one row per class and feature.",
    MODEL
    | _PART
    | {
        "feature": (TEXT, "The feature set and its column"),
        "weight": (
            NUMBER,
            "The log odds of the class against the rest, or the log hazard, per standard deviation",
        ),
    },
    shown="with_past_models",
)
