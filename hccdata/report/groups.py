"""Compares groups of patients variable by variable: the baseline table of a manuscript."""

import numpy as np
import polars as pl

from hccdata.report.blocks import Table, p_value
from hccdata.stats import comparisons

MOST_CATEGORIES = 12
# A numeric variable with so few values is a code or a grade, not a measurement.
MOST_CODES = 4


def is_categorical(values: pl.Series) -> bool:
    return not values.dtype.is_numeric() or values.drop_nulls().n_unique() <= min(
        MOST_CODES, values.count() - 1
    )


def as_categories(values: pl.Series) -> pl.Series:
    """Text, with the rarest categories pooled."""
    text = (
        values.cast(pl.String).str.replace(r"\.0$", "") if values.dtype.is_float() else values.cast(pl.String)
    )
    by_frequency = (
        text.drop_nulls().alias("category").value_counts().sort("count", "category", descending=[True, False])
    )
    if by_frequency.height <= MOST_CATEGORIES:
        return text
    return text.replace(by_frequency["category"][MOST_CATEGORIES - 1 :].to_list(), "(other)")


def comparison(
    name: str, caption: str, variables: pl.DataFrame, group: pl.Series, correction: comparisons.Correction
) -> Table:
    """A column for all rows and one for each value of `group`."""
    members = {"All": np.ones(len(group), bool)} | {
        one: (group == one).to_numpy() for one in group.unique().sort()
    }
    headers = [f"{one} (n = {rows.sum()})" for one, rows in members.items()]
    described = [_describe(values, list(members.values())) for values in variables]
    p_values = np.array([p for _, _, p in described])
    rows = []
    for values, (lines, test, p), adjusted in zip(
        variables, described, comparisons.adjust(p_values, correction), strict=True
    ):
        tested = {
            "Missing": str(values.null_count()),
            "Test": test or "",
            "p": p_value(p),
            "Adjusted p": p_value(adjusted),
        }
        for label, cells in lines:
            rows.append({"Variable": label} | dict(zip(headers, cells, strict=True)) | tested)
            tested = dict.fromkeys(tested, "")
    note = "Mean ± SD where Shapiro-Wilk does not reject normality, else median (quartiles); n (%) for categories."
    return Table(
        name,
        caption,
        rows,
        note + ("" if correction == "none" else f" Adjusted by {correction.title()}'s method."),
    )


def _describe(
    values: pl.Series, members: list[np.ndarray]
) -> tuple[list[tuple[str, list[str]]], str | None, float]:
    """A variable's lines, its test, and the p of the groups after the first, which is everyone."""
    if not values.count():
        return [(values.name, ["–"] * len(members))], None, np.nan
    if is_categorical(values):
        text = as_categories(values)
        categories = text.drop_nulls().unique().sort()
        counts = np.array(
            [[(text.filter(rows) == category).sum() for rows in members] for category in categories]
        )
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        lines = [
            (
                f"{values.name}: {category}",
                [f"{count} ({share:.0%})" for count, share in zip(*cells, strict=True)],
            )
            for category, *cells in zip(categories, counts, shares, strict=True)
        ]
        return lines, *comparisons.compare_counts(counts[:, 1:])
    groups = [values.filter(rows).drop_nulls().to_numpy() for rows in members]
    is_normal = comparisons.looks_normal([group for group in groups[1:] if len(group)])
    return [(values.name, [_summary(group, is_normal) for group in groups])], *comparisons.compare_numbers(
        groups[1:]
    )


def _summary(values: np.ndarray, is_normal: bool) -> str:
    if not len(values):
        return "–"
    if is_normal:
        return f"{_rounded(values.mean())} ± {_rounded(values.std(ddof=1))}"
    return "{} ({} to {})".format(*map(_rounded, np.percentile(values, [50, 25, 75])))


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
