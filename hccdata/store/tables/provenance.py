"""What every kind of step records of its work."""

from hccdata.store.tables.table import FEATURE_SET, PATIENT, SOURCE, TEXT, Table

SOURCES = Table("sources", "One row per patient and file that was read for them.", PATIENT | SOURCE)
FAILURES = Table(
    "failures",
    "What is failing now: one row per item, or per step where a whole step stopped.",
    PATIENT
    | {
        "step": (TEXT, "The asset that failed"),
        "source": SOURCE["source"],
        "message": (TEXT, "What is wrong, and what to do"),
    },
)
FEATURE_CATALOG = Table(
    "feature_catalog",
    "One row per feature column of every feature version.",
    FEATURE_SET
    | {
        "feature": (TEXT, "The column's name"),
        "description": (TEXT, "What it measures"),
        "unit": (TEXT, "Its unit, where it has one"),
        "known": (TEXT, "before_treatment or after_treatment"),
    },
    shown="history",
)
