"""Numbers as people write them: 3,5 and 1 210, >1210, 12 ng/mL and 7.4*6.2/8*4.5."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from hccdata.clinical.units import unit_key
from hccdata.ingest.tables import TextTable

NOT_A_NUMBER = "{} is not a number. Correct it, or list it under `missing:`."
AMBIGUOUS = (
    "{} may have a decimal mark or a thousands mark. Add `decimal: point` or `decimal: comma` to its table."
)

_THREE_PLACES = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SAMPLED_CELLS = 500_000
_BOUNDS = {">": 1, "<": -1, ">=": 0, "<=": 0, "≥": 0, "≤": 0, "≧": 0, "≦": 0}
_QUANTITY = re.compile(r"([<>]=?|[≥≤≧≦])? ?([+-]?(?:[\d.,' ]*\d|\d+\.)(?:[eE][+-]?\d+)?) ?(.*)")


class Quantity(NamedTuple):
    value: float | None = None
    bound: int | None = None
    """1 where the true value lies above, -1 where below, and 0 where it may also be equal."""
    unit: str | None = None
    is_ambiguous: bool = False


_SCHEMA = {"value": pl.Float64, "bound": pl.Int8, "unit": pl.String, "is_ambiguous": pl.Boolean}


def decimal_marks(table: TextTable) -> str:
    """The marks that the table shows to be decimal ones."""
    shown = _shown_marks(pl.concat(table.cells.head(1 + _SAMPLED_CELLS // table.cells.width).get_columns()))
    # Semicolons separate cells where commas are decimal marks, so there a point proves nothing by itself.
    return shown or (".," if table.separator == ";" else "")


def _shown_marks(cells: pl.Series) -> str:
    """By cells such as 3,5 that can mean nothing else."""
    telling = cells.filter(~cells.str.contains(_THREE_PLACES))
    return "".join(
        mark
        for mark, other in (".,", ",.")
        if telling.str.contains(rf"^[<>+-]?([\d ]*|\d+([{other}]\d{{3}})+)[{mark}]\d+([eE][+-]?\d+)?$").any()
    )


def plain_numbers(cells: pl.DataFrame, marks: str) -> pl.DataFrame:
    """The cells that are beyond doubt a number and no more, at the speed that a wide table needs."""
    text = pl.all()
    if "," in marks:
        is_clear = ~text.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$" if marks == "," else _THREE_PLACES)
        text = pl.when(is_clear).then(text.str.replace(",", ".", literal=True))
    return cells.select(text.cast(pl.Float64, strict=False))


def read_quantities(
    cells: pl.Series, marks: str, units: Collection[str] = (), are_sizes: bool = False
) -> pl.DataFrame:
    """The fields of `Quantity` for each cell. `units` are the keys of those that may follow a number."""
    # Another column's commas, as in the segments "5,6", cast no doubt on one that has decimal points alone.
    marks = "." if len(marks) == 2 and _shown_marks(cells) == "." else marks
    numbers = plain_numbers(cells.to_frame("text"), marks).to_series()
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    others = cells.filter(numbers.is_null()).drop_nulls().unique()
    read = [_quantity(text, marks, units, are_sizes) for text in others]
    found = pl.DataFrame(read, _SCHEMA, orient="row").with_columns(text=others)
    joined = cells.to_frame("text").join(found, "text", "left", maintain_order="left")
    return joined.drop("text").with_columns(pl.col("value").fill_null(numbers))


def _quantity(written: str, marks: str, units: Collection[str], is_size: bool) -> Quantity:
    text = unicodedata.normalize("NFKC", written).translate(str.maketrans("−–’", "--'"))
    if is_size and re.search(r"\d ?(cm|mm)? ?[*xX×/;+]|=", text):
        return _largest_size(text, marks, units)
    parts = _QUANTITY.fullmatch(text[:100])
    if parts is None or (parts[3] and unit_key(parts[3]) not in units):
        return Quantity()
    return _number(parts[2], marks)._replace(bound=_BOUNDS.get(parts[1]), unit=parts[3] or None)


def _largest_size(text: str, marks: str, units: Collection[str]) -> Quantity:
    """The longest of all the axes of all the lesions listed."""
    unlabelled = re.sub(r"(?i)\b[a-z][a-z ]{0,20}= ?(na\b)?", "", text[:500])
    axes = [axis.strip() for axis in re.split(r"[*xX×/;+~_-]|, ", unlabelled) if axis.strip()]
    sizes = [_quantity(axis, marks, units, is_size=False) for axis in axes]
    named = {size.unit for size in sizes} - {None}
    if not sizes or len(named) > 1 or any(size.value is None for size in sizes):
        return Quantity(is_ambiguous=any(size.is_ambiguous for size in sizes))
    return max(sizes, key=lambda size: size.value or 0)._replace(unit=next(iter(named), None))


def _number(text: str, marks: str) -> Quantity:
    if re.fullmatch(_THREE_PLACES, text):
        mark = text[-4]
        if len(marks) == 2 or (mark == "," and not marks):
            return Quantity(is_ambiguous=True)
        text = text if mark == (marks or ".") else text.replace(mark, "")
    elif grouped := re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", text):
        text = text.replace(grouped[1], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return Quantity()
    return Quantity(value if abs(value) < float("inf") else None)
