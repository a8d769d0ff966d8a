"""Scans and masks."""

from hccdata.store.tables.table import (
    BOOLEAN,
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
    | {
        "part": (INTEGER, "Which it is, from 1, of a series or file that holds several volumes"),
        "series_uid": (TEXT, "The DICOM Series Instance UID"),
        "series_number": (TEXT, "The series' number in its examination"),
        "series_description": (TEXT, "As the scanner wrote it"),
        "manufacturer": (TEXT, "The scanner's maker"),
        "scanner_model": (TEXT, "The scanner's model"),
        "contrast_agent": (TEXT, "As the scanner wrote it"),
        "slice_thickness_mm": (NUMBER, "The nominal thickness, which may differ from the spacing"),
        "kernel": (TEXT, "CT: the reconstruction kernel"),
        "kvp": (NUMBER, "CT: the peak tube voltage"),
        "tube_current_ma": (NUMBER, "CT: the tube current, as the median of the slices"),
        "field_strength_t": (NUMBER, "MR: the field strength"),
        "repetition_time_ms": (NUMBER, "MR: the repetition time"),
        "echo_time_ms": (NUMBER, "MR: the echo time"),
        "flip_angle_deg": (NUMBER, "MR: the flip angle"),
        "files": (TEXTS, "Every file that the image is read from"),
        "layout": (TEXT, "For DICOM, how the files stack into a volume, as JSON"),
    },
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
        "diameter_mm": (NUMBER, "The longest diameter of its largest piece, on its largest axial slice"),
    }
    | SOURCE
    | {
        "blob": (TEXT, "The stored mask, on the image's grid"),
        "liver_blob": (TEXT, "The stored mask of the liver, where one is given"),
        "liver_digest": (TEXT, "The SHA-256 of the liver mask's file"),
        "is_corrected": (BOOLEAN, "Whether it comes from the cohort's folder of corrections"),
        "carried_from": (TEXT, "The image that it was drawn on, where registration carried it here"),
        "shift_mm": (NUMBER, "How far registration moved it"),
    },
)
LIVERS = Table(
    "livers",
    "One row per image and reader that has a mask of the liver, with or without lesions.",
    PATIENT | IMAGE | {"reader": MASKS.columns["reader"]} | SOURCE | {"blob": MASKS.columns["blob"]},
)
NOTICES = Table(
    "notices",
    "One row per file, series or value that was passed over or is in doubt. What was refused is in `failures`.",
    PATIENT
    | {
        "kind": (
            TEXT,
            "skipped, duplicate, unknown phase, doubtful mask or features, unit, implausible, bound, gap...",
        ),
        "source": SOURCE["source"],
        "message": (TEXT, "What was found, and what can be done"),
    },
)
