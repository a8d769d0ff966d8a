"""Several cohorts' patients as one, and the rules that choose among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from hccdata.clinical.cells import as_categories
from hccdata.clinical.derivation import score_inputs
from hccdata.clinical.expressions import Expressions
from hccdata.clinical.scores import SCORES
from hccdata.clinical.units import unit_key
from hccdata.columns import Column
from hccdata.errors import DefinitionError, HccdataError, some_of, suggestion


@dataclass(frozen=True)
class Features:
    rows: pl.DataFrame
    columns: Sequence[Column]


def kind_of(values: pl.Series, unit: str | None) -> str:
    """What two cohorts' values must share before they can stand in one column."""
    if values.dtype == pl.String:
        return "text"
    return "yes/no" if values.dtype == pl.Boolean else f"a number in {unit or 'no stated unit'}"


def is_same_kind(one: str, other: str) -> bool:
    return unit_key(one.removeprefix("a number in")) == unit_key(other.removeprefix("a number in"))


def pool(parts: Mapping[str, Features], label: str) -> Features:
    """The rows of each cohort in `parts`. A variable is known no earlier than in any of them."""
    columns: dict[str, Column] = {}
    kinds: dict[str, tuple[str, str]] = {}
    for cohort, part in parts.items():
        for column in part.columns:
            name, values = column.name, part.rows[column.name]
            earlier = columns.setdefault(name, column)
            if values.count():
                kind = kind_of(values, column.unit)
                first, first_kind = kinds.setdefault(name, (cohort, kind))
                if not is_same_kind(kind, first_kind):
                    raise DefinitionError(
                        f'{label}: "{name}" is {first_kind} in "{first}", but {kind} in "{cohort}". '
                        "Make them alike with `unit:` or `values:`, or rename one."
                    )
            known = "after_treatment" if "after_treatment" in (earlier.known, column.known) else column.known
            columns[name] = (column if values.count() else earlier)._replace(known=known)
    # A column without any value has no type worth keeping.
    frames = [
        part.rows.drop(
            one.name for one in part.columns if one.name in kinds and not part.rows[one.name].count()
        )
        for part in parts.values()
    ]
    rows = pl.concat(frames, how="diagonal_relaxed")
    categories = [
        as_categories(rows[name])
        for name, dtype in rows.schema.items()
        if name in columns and dtype == pl.String
    ]
    return Features(rows.with_columns(categories), list(columns.values()))


def apply_rules(patients: pl.DataFrame, rules: Mapping[str, str], label: str) -> pl.DataFrame:
    """patient_id, and for those left out the first `rule` that they do not meet and whether it `is_unknown`."""
    sql = Expressions()
    found = patients.select("patient_id", rule=pl.lit(None, pl.String), is_unknown=False)
    for name, rule in reversed(list(rules.items())):
        try:
            is_met = sql.compute(rule, _inputs(patients, sql.names_in(rule), sql))
            if is_met.dtype != pl.Boolean:
                raise DefinitionError("a rule must be true or false, as in `age >= 18`.")
        except HccdataError as error:
            raise type(error)(f"{label}, key include.{name}: {error}") from None
        fails = ~is_met.fill_null(False)
        found = found.with_columns(
            found["rule"].set(fails, name),
            is_met.is_null().zip_with(fails, found["is_unknown"]).alias("is_unknown"),
        )
    return found


def _inputs(patients: pl.DataFrame, names: set[str], sql: Expressions) -> pl.DataFrame:
    spelled = {name.lower(): name for name in patients.columns}
    for name in sorted(names - spelled.keys()):
        if name in SCORES:
            raise DefinitionError(
                f"no patient has the score {name}. It needs the variables {some_of(score_inputs(name, sql))}, "
                "with units. State one that nobody has as `{sql: false}`."
            )
        raise DefinitionError(
            f"there is no variable \"{name}\". Text needs 'single quotes'. {suggestion(name, spelled)}"
        )
    return patients.select(dict.fromkeys(["patient_id", *(spelled[name] for name in names)]).keys())
