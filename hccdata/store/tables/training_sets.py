"""Who is in a study, and from which files."""

from hccdata.store.tables.table import FEATURE_SET, MODEL, PATIENT, SOURCE, TEXT, Table

EXCLUSIONS = Table(
    "exclusions",
    "One row per patient that a study leaves out, with the reason.",
    {"study": MODEL["study"]} | PATIENT | {"reason": (TEXT, "Why the patient is left out")},
)
LINEAGE = Table(
    "lineage",
    "One row per model, patient and file behind the patient's prediction.",
    MODEL | PATIENT | FEATURE_SET | {"snapshot_id": (TEXT, "The key of `snapshots`")} | SOURCE,
    shown="with_past_models",
)
