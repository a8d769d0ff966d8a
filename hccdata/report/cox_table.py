"""Hazard ratios of clinical variables, alone and together."""

import numpy as np
import polars as pl

from hccdata.report.blocks import Table, counted, interval, p_value
from hccdata.report.groups import as_categories, is_categorical
from hccdata.stats import cox

ENTRY_P = 0.1
LEAST_EVENTS_PER_TERM = 5


def cox_table(variables: pl.DataFrame, time: np.ndarray, event: np.ndarray) -> Table:
    terms = {values.name: found for values in variables if (found := _terms(values))}
    alone = {name: _fit(columns, time, event) for name, columns in terms.items()}
    entered = {
        label: column
        for name, fits in alone.items()
        if any(p < ENTRY_P for _, p, _ in fits.values())
        for label, column in terms[name].items()
    }
    complete = ~np.isnan(np.array([time, *entered.values()])).any(axis=0)
    events = int(event[complete].sum())
    if entered and events >= LEAST_EVENTS_PER_TERM * len(entered):
        together = _fit(entered, time, event)
        note = (
            f"The multivariable model has the variables with p < {ENTRY_P} alone, on the {complete.sum()} patients "
            f"({counted(events, 'event')}) who have them all. PH p tests proportional hazards by Schoenfeld residuals."
        )
    else:
        together = {}
        note = "No multivariable model: " + (
            f"under {LEAST_EVENTS_PER_TERM} events per term."
            if entered
            else f"no variable has p < {ENTRY_P}."
        )
    rows = []
    for label, (ratio, p, _) in (item for fits in alone.values() for item in fits.items()):
        row = {"Variable": label, "Univariable HR (95% CI)": ratio, "p": p_value(p)}
        if together:
            adjusted, adjusted_p, proportional_p = together.get(label, ("–", np.nan, np.nan))
            row |= {
                "Multivariable HR (95% CI)": adjusted,
                "Multivariable p": p_value(adjusted_p),
                "PH p": p_value(proportional_p),
            }
        rows.append(row)
    caption = "Cause-specific Cox regression with Efron's ties. It describes the cohort, and is not the validated model."
    return Table("cox", caption, rows, note)


def _terms(values: pl.Series) -> dict[str, np.ndarray]:
    """A measurement per standard deviation, or each category against the commonest. Gaps are NaN."""
    if values.drop_nulls().n_unique() < 2:
        return {}
    if not is_categorical(values):
        numbers = values.cast(pl.Float64).to_numpy()
        spread = np.nanstd(numbers, ddof=1)
        return {f"{values.name}, per SD of {spread:.3g}": numbers / spread}
    text = as_categories(values)
    reference = text.drop_nulls().mode().min()
    return {
        f"{values.name}: {category} against {reference!s}": (text == category).cast(pl.Float64).to_numpy()
        for category in text.drop_nulls().unique().sort()
        if category != reference
    }


def _fit(
    columns: dict[str, np.ndarray], time: np.ndarray, event: np.ndarray
) -> dict[str, tuple[str, float, float]]:
    """Per term, on complete cases: its hazard ratio as text, its p, and the p of proportional hazards."""
    matrix = np.column_stack(list(columns.values()))
    complete = ~np.isnan(matrix).any(axis=1)
    rows = matrix[complete], time[complete], event[complete]
    fit = cox.fit_cox(*rows) if event[complete].any() else None
    found = dict.fromkeys(columns, ("not estimable", np.nan, np.nan))
    if fit:
        checks = cox.proportional_hazards_p(fit, *rows)
        for label, log_ratio, error, p, check in zip(
            columns, fit.coefficients, fit.standard_errors, fit.p_values, checks, strict=True
        ):
            # A category without events has an infinite coefficient, which shows as a huge error.
            if 0 < error < 10:
                found[label] = interval(*np.exp(log_ratio + 1.96 * error * np.array([0, -1, 1]))), p, check
    return found
