"""How a table is declared, and the columns that tables share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import polars as pl

TEXT, INTEGER, NUMBER, BOOLEAN, DATE, TEXTS = "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "DATE", "VARCHAR[]"

TABLES: dict[str, Table] = {}


@dataclass(frozen=True)
class Table:
    """Columns may be added freely: in files written before, they read as null."""

    name: str
    description: str
    columns: Mapping[str, tuple[str, str]]
    """The SQL type and meaning of each."""
    shown: Literal["current", "history", "with_past_models"] = "current"
    """Which snapshots its view reads."""

    def __post_init__(self) -> None:
        TABLES[self.name] = self

    def frame(self, rows: pl.DataFrame | Iterable[Mapping[str, Any]] = (), **constants: Any) -> pl.DataFrame:
        """Exactly the declared columns: from `constants`, else from `rows`, else null."""
        import polars as pl

        types = {TEXT: pl.String, INTEGER: pl.Int64, NUMBER: pl.Float64, BOOLEAN: pl.Boolean, DATE: pl.Date}
        schema: dict[str, Any] = {
            name: types.get(sql, pl.List(pl.String)) for name, (sql, _) in self.columns.items()
        }
        given = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(list(rows), schema=schema)
        return given.select(
            pl.col(name).cast(dtype)
            if name in given.columns and name not in constants
            else pl.repeat(constants.get(name), given.height, dtype=dtype).alias(name)
            for name, dtype in schema.items()
        )


COHORT = {"cohort": (TEXT, "The name of the cohort's file")}
PATIENT = COHORT | {"patient_id": (TEXT, "Identifies a patient within the cohort")}
LESION = {"lesion": (TEXT, "A lesion's id, the same across phases and readers; null for the whole patient")}
IMAGE = {"image_id": (TEXT, "Identifies an image within the cohort")}
SOURCE = {
    "source": (TEXT, "The file: absolute, or relative to the workspace"),
    "digest": (TEXT, "The SHA-256 of the file"),
}
MODEL = (
    {"study": (TEXT, "The name of the study's file")} | COHORT | {"model_id": (TEXT, "The key of `models`")}
)
FEATURE_SET = {
    "feature_set": (TEXT, "The name of the view in the schema `features`"),
    "feature_version": (TEXT, "Identifies the extractor and its parameters"),
}
