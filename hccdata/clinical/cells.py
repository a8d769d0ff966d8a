"""What the words in a table's cells mean: gaps, listed values and categories."""

from collections.abc import Iterable, Sequence

import polars as pl

# "None" is absent on purpose: it is what pathologists write for no vascular invasion.
_GAPS = ("na", "n/a", "n.a.", "<na>", "nan", "null", r"\n", ".", "?", "-", "--", "'--", "#n/a", "#div/0!", "#value!",
         "#ref!", "#num!", "#name?", "#null!", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]",
         "[discrepancy]", "[pending]", "[not reported]")  # fmt: skip


def plain(cells: pl.Series) -> pl.Series:
    """The cells without their letter case, spacing and typography. 1.0 is 1."""
    return (
        cells.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_many(list("‐–—−‘’“”"), list("----''\"\""))
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.replace(r"(\pL)\.$", "$1")
        .str.replace(r"^(-?\d+)[.,]0{1,2}$", "$1")
    )


def among(cells: pl.Series, values: Iterable[str]) -> pl.Series:
    """Whether each cell is one of `values`, however it is typed. An empty cell is "", and TRUE is 1."""
    spellings = cells.fill_null("").unique()
    listed = set(plain(pl.Series(list(values), dtype=pl.String)))
    listed |= {word for word, digit in (("true", "1"), ("false", "0")) if digit in listed}
    return cells.fill_null("").is_in(spellings.filter(plain(spellings).is_in(list(listed))).implode())


def without_gaps(cells: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    # Beside a "+", as in serology, a "-" is a result.
    has_signs = cells.str.contains(r"^[+＋]+$").any()
    return cells.set(among(cells, [*(gap for gap in _GAPS if gap != "-" or not has_signs), *missing]), None)


def recoded(cells: pl.Series, replacements: dict[str, str]) -> pl.Series:
    result = cells
    for written, meant in replacements.items():
        result = result.set(among(cells, [written]), meant)
    return result


def as_categories(cells: pl.Series) -> pl.Series:
    """Spellings that differ only in case or spacing become the commonest of them."""
    counts = (
        cells.alias("written").drop_nulls().value_counts().sort("count", "written", descending=[True, False])
    )
    usual = counts.select(pl.col("written").first().over(pl.lit(plain(counts["written"])))).to_series()
    return cells.replace(counts["written"], usual)
