"""Who is in a study, and from which files."""

from hccdata.store.tables.table import FEATURE_SET, LESION, MODEL, PATIENT, SOURCE, TEXT, Table

EXCLUSIONS = Table(
    "exclusions",
    "One row per patient or lesion that a study leaves out; without a study, that a cohort's rules do.",
    {"study": MODEL["study"]} | PATIENT | LESION | {"reason": (TEXT, "Why the patient is left out")},
)
LINEAGE = Table(
    "lineage",
    "One row per model, patient and file behind the patient's prediction.",
    MODEL | PATIENT | FEATURE_SET | {"snapshot_id": (TEXT, "The key of `snapshots`")} | SOURCE,
    shown="with_past_models",
)
