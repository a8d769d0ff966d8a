"""Lets a model recognise its training patients' files in another workspace, without listing anything of theirs."""

from __future__ import annotations

import hashlib
from collections.abc import Collection

import numpy as np
import polars as pl
from pydantic import Field

from hccdata.models.plain import Plain
from hccdata.models.twins import measurements_of

# A stranger's mark then passes once in a thousand million times.
BITS_PER_MARK, HASHES = 44, 30
MOST_MEASUREMENTS = 40


class MarkFilter(Plain):
    """A Bloom filter. Only whoever has a training file, or its exact measurements, can make a mark that it holds."""

    bits: str = Field(pattern="^([0-9a-f]{2})+$")
    measurements: list[list[str]]
    """For each feature set that can tell patients apart, the columns that make a mark."""

    @classmethod
    def of(cls, file_marks: Collection[str], rows: pl.DataFrame) -> MarkFilter:
        """Clinical variables make no mark, since some could be guessed."""
        measurements = [
            names[:: -(-len(names) // MOST_MEASUREMENTS)]
            for names in measurements_of(rows)
            if "." in names[0]
        ]
        marks = {*file_marks, *_measured(rows, measurements)["mark"]}
        bits = np.zeros((len(marks) * BITS_PER_MARK // 1024 + 1) * 1024, bool)
        bits[_places(marks, len(bits))] = True
        return cls(bits=np.packbits(bits).tobytes().hex(), measurements=measurements)

    def recognised(self, file_marks: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of the marks, and of the rows' own, that it holds: patient_id, mark and evidence."""
        marks = pl.concat([file_marks, _measured(rows, self.measurements)])
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(self.bits), np.uint8))
        return marks.filter(bits[_places(marks["mark"].to_list(), len(bits))].all(axis=1))


def _measured(rows: pl.DataFrame, measurements: list[list[str]]) -> pl.DataFrame:
    """To six figures, on which two machines agree."""
    marks = [
        (patient, " ".join(f"{value:.6g}" for value in values), "identical features")
        for names in measurements
        if set(names) <= set(rows.select(pl.selectors.float()).columns)
        for patient, *values in rows.select("patient_id", pl.selectors.by_name(names)).drop_nulls().rows()
    ]
    return pl.DataFrame(marks, dict.fromkeys(("patient_id", "mark", "evidence"), pl.String), orient="row")


def _places(marks: Collection[str], size: int) -> np.ndarray:
    hashed = b"".join(hashlib.shake_256(mark.encode()).digest(8 * HASHES) for mark in marks)
    return np.frombuffer(hashed, "<u8").reshape(-1, HASHES) % size
