"""Scans and masks."""

from hccdata.store.tables.table import (
    DATE,
    IMAGE,
    INTEGER,
    LESION,
    NUMBER,
    PATIENT,
    SOURCE,
    TEXT,
    TEXTS,
    Table,
)

IMAGES = Table(
    "images",
    "One row per scan.",
    PATIENT
    | IMAGE
    | {
        "modality": (TEXT, "CT, MR..."),
        "phase": (TEXT, "The contrast phase or sequence"),
        "date": (DATE, "The day of the scan"),
    }
    | {f"size_{axis}": (INTEGER, f"Voxels along the file's {axis} axis") for axis in "xyz"}
    | {f"spacing_{axis}_mm": (NUMBER, f"Voxel spacing along the file's {axis} axis") for axis in "xyz"}
    | SOURCE
    | {"files": (TEXTS, "Every file that the image is read from")},
)
MASKS = Table(
    "masks",
    "One row per image, lesion and reader.",
    PATIENT
    | IMAGE
    | LESION
    | {
        "reader": (TEXT, "Who or what drew it"),
        "voxels": (INTEGER, "Its voxels on the image's grid"),
        "volume_ml": (NUMBER, "Its volume"),
    }
    | SOURCE
    | {
        "blob": (TEXT, "The stored mask, on the image's grid"),
        "liver_blob": (TEXT, "The stored mask of the liver, where one is given"),
        "liver_digest": (TEXT, "The SHA-256 of the liver mask's file"),
    },
)
