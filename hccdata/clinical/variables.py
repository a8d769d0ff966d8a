"""A column as a variable: categories, or numbers in the vocabulary's unit and within its plausible range."""

from dataclasses import dataclass, replace

import polars as pl

from hccdata.clinical.cells import as_categories, recoded, without_gaps
from hccdata.clinical.numbers import read_quantities
from hccdata.clinical.source import Source
from hccdata.clinical.units import unit_in_header, unit_key
from hccdata.clinical.vocabulary import Measure, term_named, usual_timing
from hccdata.columns import Column
from hccdata.errors import DefinitionError, some_of
from hccdata.workspace.tables import Variable

# While scores and expressions are computed, ">5" lies this little above 5. Rounding then takes it back.
_BEYOND_BOUND = 1e-13
SIGNIFICANT_FIGURES = 12
_HIGHEST_CODE = 5


@dataclass(frozen=True)
class Reading:
    values: pl.Series
    column: Column
    is_standard: bool = False
    """Whether the values are known to be in the vocabulary's unit, which a score needs."""
    is_inexact: bool = False
    """Whether the values hold bounds or were computed, so that they are rounded before they are stored."""

    def known_after_treatment(self) -> "Reading":
        return replace(self, column=self.column._replace(known="after_treatment"))


def describe(name: str, variable: Variable, unit: str | None) -> Column:
    term = term_named(name)
    known = variable.known or usual_timing(name, variable.column or "")
    return Column(name, term.description if term else f'Clinical variable "{name}"', unit, known)


def declared_measure(name: str, variable: Variable) -> Measure | None:
    """The vocabulary's measure of that name, once the declared unit is found to be one of its own."""
    term = term_named(name)
    if not isinstance(term, Measure):
        return None
    if variable.unit and term.units and unit_key(variable.unit) not in term.factors:
        raise DefinitionError(
            f'key variables.{name}.unit: "{variable.unit}" is no unit of {term.name}. '
            f"Choose from {some_of(term.units)}, or give the variable another name."
        )
    return term


def read_variable(
    source: Source, name: str, variable: Variable, column: str, unit_column: str | None = None
) -> Reading:
    measure = declared_measure(name, variable)
    written = recoded(source.table.column(column), variable.values)
    cells = without_gaps(written, [*source.definition.missing, *variable.missing])
    units = set(measure.factors if measure else ()) | {unit_key(variable.unit or "%")}
    are_sizes = "mm" in units or "cm" in units or _share(cells.str.contains(r"\d ?[*x×] ?\d")) > 0.5
    found = read_quantities(cells, source.marks, units, are_sizes)
    if not _is_numeric(name, variable, cells, found):
        if cells.n_unique() > max(20, cells.count() / 2):
            source.note(
                "free text", f"{name} has another text for most patients. If it names them, remove it."
            )
        reading = Reading(as_categories(cells), describe(name, variable, None))
        # Only the specimen tells micro- from macrovascular invasion, whatever the column is called.
        is_pathology = not variable.known and cells.str.contains(r"(?i)^micro(vasc|$)").any()
        return reading.known_after_treatment() if is_pathology else reading
    source.require_numbers(column, cells, found, "" if variable.unit else " For codes, add `type: category`.")
    source.note_rows(
        "bound", f"{name} is a bound, stored as its limit.", found["bound"].is_not_null(), column
    )
    stated = found["unit"].fill_null(source.text(unit_column)) if unit_column else found["unit"]
    stated = stated.fill_null(variable.unit) if variable.unit else stated
    if measure:
        _note_other_unit(source, name, measure, column, variable.unit)
        values, is_standard = _standardise(source, name, measure, column, found["value"], stated)
        unit = measure.unit if is_standard else variable.unit
    else:
        values, is_standard, unit = (
            found["value"],
            False,
            _single_unit(source, column, found["value"], stated),
        )
    # Of a count, ">3" means 4 at least.
    step = 1 if (measure.is_count if measure else _are_codes(values)) else values.abs() * _BEYOND_BOUND
    values += found["bound"].fill_null(0) * step
    return Reading(values, describe(name, variable, unit), is_standard, found["bound"].count() > 0)


def plausible(values: pl.Series, measure: Measure) -> pl.Series:
    return values.is_between(*measure.plausible)


def _is_numeric(name: str, variable: Variable, cells: pl.Series, found: pl.DataFrame) -> bool:
    """Words are mistakes in a measure that has any number, and elsewhere among as many different numbers."""
    if variable.type or variable.unit:
        return variable.type != "category"
    is_number = found["value"].is_not_null() | found["is_ambiguous"].fill_null(False)
    numbers = cells.filter(is_number & found["bound"].is_null()).n_unique()
    words = cells.filter(~is_number).drop_nulls().n_unique()
    if words and (term := term_named(name)):
        return isinstance(term, Measure) and numbers > 0
    return numbers >= max(words, 1) or not cells.count()


def _note_other_unit(source: Source, name: str, measure: Measure, column: str, declared: str | None) -> None:
    """No error, since published tables have wrong units in their headers."""
    written = unit_in_header(source.table.header(column))
    factor = measure.factors.get(unit_key(written))
    if declared and factor and factor != measure.factors.get(unit_key(declared)):
        source.note("unit", f"{name} is read in {declared}, but its header says {written}. Check `unit:`.")


def _standardise(
    source: Source, name: str, measure: Measure, column: str, values: pl.Series, stated: pl.Series
) -> tuple[pl.Series, bool]:
    """The values in the measure's unit, or as they are written where their unit is in doubt."""
    is_stated = bool(measure.units) and stated.filter(values.is_not_null()).count() > 0
    if doubt := _doubt(measure, values, is_stated):
        source.note("unit", f"{name} is kept as written, unchecked and out of every score: {doubt}")
        return values, False
    if is_stated:
        known = {unit: measure.factors.get(unit_key(unit)) for unit in stated.drop_nulls().unique()}
        factors = stated.replace_strict(known, default=None, return_dtype=pl.Float64)
        if not measure.needs_unit:
            factors = factors.set(stated.is_null(), 1.0)
        problem = f"{{}} has no unit of {measure.name}. State one of {some_of(measure.units)}."
        source.table.refuse(factors.is_null() & values.is_not_null(), column, problem)
        if converted := sorted(unit for unit, factor in known.items() if factor not in (1, None)):
            source.note(
                "unit", f"{name} is converted from {some_of(converted)}. SQL sees it in {measure.unit}."
            )
        standard = (values * factors).round_sig_figs(SIGNIFICANT_FIGURES)
    else:
        standard = values
    wrong = ~plausible(standard, measure).fill_null(True)
    source.note_rows("implausible", f"{name} {_implausible(measure, values.filter(wrong))}", wrong, column)
    return standard.set(wrong, None), True


def _doubt(measure: Measure, values: pl.Series, is_stated: bool) -> str | None:
    """Why the values cannot be taken for the measure, if they cannot."""
    if not values.count():
        return None
    few_levels = values.drop_nulls().n_unique() <= 3 and values.count() >= 20
    if not measure.is_count and _are_codes(values) and (few_levels or (measure.unit and not is_stated)):
        return f"its values look like codes, not like {measure.unit or 'measurements'}."
    if is_stated or (not measure.needs_unit and _share(plausible(values, measure)) >= 0.5):
        return None
    if not measure.units:
        return f"most values are implausible for {measure.name}."
    fit = [plausible(values * factor, measure) for factor in measure.units.values()]
    mixed = (
        "" if any(fits.all() for fits in fit) else " No single one fits all values: the units may be mixed."
    )
    return f"it has no unit. Add `unit:` with one of {some_of(measure.units)}.{mixed}"


def _implausible(measure: Measure, written: pl.Series) -> str:
    low, high = measure.plausible
    span = f"{low:g} to {high:g} {measure.unit or ''}".rstrip()
    fits = {unit: int(plausible(written * factor, measure).sum()) for unit, factor in measure.units.items()}
    best = max(fits, key=fits.__getitem__, default="")
    hint = f", since {fits[best]} would fit {best}" if fits.get(best) else ""
    return f"is implausible, outside {span}, and is taken as a gap. The units may be mixed{hint}."


def _single_unit(source: Source, column: str, values: pl.Series, stated: pl.Series) -> str | None:
    units = stated.filter(values.is_not_null()).drop_nulls().unique(maintain_order=True)
    others = [unit for unit in units if unit_key(unit) != unit_key(units[0])]
    problem = f"{{}} is in another unit than earlier rows ({some_of(units)}). Convert it, or choose rows with `where:`."
    source.table.refuse(stated.is_in(others) & values.is_not_null(), column, problem)
    return next(iter(units), None)


def _are_codes(values: pl.Series) -> bool:
    return bool((values.is_between(0, _HIGHEST_CODE) & (values == values.round())).all())


def _share(flags: pl.Series) -> float:
    return float(flags.sum()) / max(flags.count(), 1)
