"""What scoring finds out beside the risks."""

from hccdata.store.tables.table import BOOLEAN, INTEGER, LESION, MODEL, NUMBER, PATIENT, TEXT, Table

_FEATURE = {
    "feature": (TEXT, "A column that the model reads; of a patient's parts, `PART: column` and their mean")
}
_VALUE = _FEATURE | {
    "number": (NUMBER, "The patient's value, if it is a number"),
    "category": (TEXT, "The patient's value, if it is text or yes/no"),
}

DRIFT = Table(
    "drift",
    "One row per scoring model, feature and measure, over the patients whom it was not trained on.",
    MODEL
    | _FEATURE
    | {
        "measure": (TEXT, "median for numbers, share for a category, or gaps for the share without a value"),
        "category": (TEXT, "The category whose share it is"),
        "training": (NUMBER, "The measure among the training patients"),
        "scored": (NUMBER, "The measure in this cohort"),
        "n": (INTEGER, "The patients of this cohort that it is taken over"),
        "distance": (
            NUMBER,
            "From 0 to 1: Kolmogorov-Smirnov for numbers, else the difference of the shares",
        ),
        "adjusted_p": (NUMBER, "After Holm's correction over the model's rows"),
        "has_drifted": (BOOLEAN, "Whether adjusted_p is below 0.05 and the distance is at least 0.1"),
    },
)
OUT_OF_RANGE = Table(
    "out_of_range",
    "One row per scoring model, patient and value that lies beyond those of all its training patients.",
    MODEL
    | PATIENT
    | LESION
    | _VALUE
    | {
        "training_low": (NUMBER, "The least value in training"),
        "training_high": (NUMBER, "The greatest value in training"),
    },
)
CONTRIBUTIONS = Table(
    "contributions",
    "Beside each scored prediction, one row for each of the ten features that move it most.",
    MODEL
    | PATIENT
    | LESION
    | {"class": (TEXT, "The class whose score it moves"), "rank": (INTEGER, "By size, from 1")}
    | _VALUE
    | {
        "contribution": (
            NUMBER,
            "Its Shapley value against a typical training patient; positive raises the risk",
        )
    },
)
