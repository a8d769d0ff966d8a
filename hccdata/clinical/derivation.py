"""Variables computed from others: users' expressions and the liver scores."""

from collections.abc import Mapping, Sequence

import polars as pl

from hccdata.clinical.expressions import Expressions
from hccdata.clinical.notices import Notice
from hccdata.clinical.scores import FALLBACKS, MACROS, SCORES
from hccdata.clinical.units import unit_key
from hccdata.clinical.variable_set import LESION_KEYS, VariableSet
from hccdata.clinical.variables import SIGNIFICANT_FIGURES, Reading, declared_measure, describe, plausible
from hccdata.clinical.vocabulary import Measure, term_named
from hccdata.columns import Column
from hccdata.errors import DefinitionError, HccdataError, some_of, suggestion
from hccdata.workspace.tables import Variable


class _Lacking(DefinitionError):
    """A score's input is not there, which is a fault only if somebody asked for the score."""


def score_inputs(name: str, sql: Expressions) -> list[str]:
    """The vocabulary's variables that a score needs, directly or through another score."""
    direct = sql.names_in(SCORES[name].sql) - FALLBACKS.keys()
    return sorted(
        {one for needed in direct for one in (score_inputs(needed, sql) if needed in SCORES else [needed])}
    )


class Derivation:
    """Each variable is computed after those that it reads, in whatever order they are written."""

    def __init__(self, variables: VariableSet, expressions: Mapping[str, Variable]) -> None:
        self.notices: list[Notice] = []
        self._variables = variables
        self._expressions = expressions
        self._sql = Expressions(MACROS)
        self._begun: list[str] = []

    def run(self, scores: Sequence[str] | None) -> None:
        """Adds every expression, and the scores named or else all whose inputs are there."""
        for name in self._expressions:
            self._provide(name)
        for name in scores or ():
            if name not in SCORES:
                raise DefinitionError(f'key scores: there is no score "{name}". {suggestion(name, SCORES)}')
            self._provide(name)
        for name in SCORES if scores is None else ():
            try:
                self._provide(name)
            except _Lacking:
                continue
            except HccdataError as error:
                self.notices.append(Notice("score", str(error)))

    def _provide(self, wanted: str) -> str | None:
        """The name under which a variable is found, once it has been computed if need be."""
        term = term_named(wanted)
        alike = [name for name in self._expressions if name.lower() == wanted.lower()]
        if not alike and (found := self._variables.named(wanted)):
            return found
        alike = alike or [name for name in self._expressions if term and term_named(name) is term]
        name = alike[0] if alike else wanted
        if name not in self._variables.readings and (alike or name in SCORES):
            if name in self._begun:
                raise DefinitionError(
                    f"key variables.{name}: it is defined by itself, through {some_of(self._begun)}."
                )
            self._begun.append(name)
            try:
                # `albi: {sql: albi}` only asks for the score.
                is_own = alike and not (name in SCORES and self._expressions[name].sql == name)
                self._add_expression(name, self._expressions[name]) if is_own else self._add_score(name)
            finally:
                self._begun.pop()
        return name if name in self._variables.readings else None

    def _add_expression(self, name: str, variable: Variable) -> None:
        assert variable.sql
        variables = self._variables
        try:
            inputs = {}
            for wanted in sorted(self._sql.names_in(variable.sql)):
                if (found := self._provide(wanted)) is None:
                    advice = suggestion(wanted, [*variables.readings, *self._expressions])
                    raise DefinitionError(
                        f"there is no variable \"{wanted}\". Text needs 'single quotes'. {advice}"
                    )
                inputs[wanted] = found
            keys, rows = self._rows_of(inputs)
            values = self._sql.compute(variable.sql, rows)
        except HccdataError as error:
            if str(error).startswith("key "):
                raise
            # Not `_Lacking`: a fault in a user's expression is never passed over.
            kind = DefinitionError if isinstance(error, DefinitionError) else type(error)
            raise kind(f"key variables.{name}.sql: {error}") from None
        self._add(keys, self._standardised(name, variable, values), list(inputs.values()), variable)

    def _standardised(self, name: str, variable: Variable, values: pl.Series) -> Reading:
        measure = declared_measure(name, variable)
        if not measure or values.dtype != pl.Float64 or (measure.needs_unit and not variable.unit):
            return Reading(values, describe(name, variable, variable.unit), is_inexact=True)
        values = (values * measure.factors.get(unit_key(variable.unit or ""), 1)).round_sig_figs(
            SIGNIFICANT_FIGURES
        )
        if (wrong := ~plausible(values, measure).fill_null(True)).any():
            message = f"{name} is implausible in {wrong.sum()} row(s), and is taken as a gap there."
            self.notices.append(Notice("implausible", message))
        return Reading(values.set(wrong, None), describe(name, variable, measure.unit), is_standard=True)

    def _add_score(self, name: str) -> None:
        score, variables = SCORES[name], self._variables
        found = {wanted: self._provide(wanted) for wanted in sorted(self._sql.names_in(score.sql))}
        inputs = {wanted: one for wanted, one in found.items() if one}
        if lacking := sorted(found.keys() - inputs.keys() - FALLBACKS.keys()):
            raise _Lacking(f"the score {name} needs {some_of(lacking)}. List each under `variables:`.")
        for wanted, one in inputs.items():
            if isinstance(term_named(wanted), Measure) and not variables.readings[one].is_standard:
                raise DefinitionError(f"the score {name} is not computed, since {one} is in no known unit.")
        rows = pl.DataFrame({wanted: variables.patients[one] for wanted, one in inputs.items()})
        rows = rows.with_columns(**{wanted: FALLBACKS[wanted] for wanted in found.keys() - inputs.keys()})
        try:
            values = self._sql.compute(score.sql, rows)
        except HccdataError as error:
            raise type(error)(f"the score {name} is not computed. {error}") from None
        reading = Reading(values, Column(name, score.description), is_inexact=True)
        self._add(variables.patients.select("patient_id"), reading, list(inputs.values()))

    def _rows_of(self, inputs: Mapping[str, str]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Keys and inputs: per lesion if any input is, and else per patient."""
        rows, lesions, keys = self._variables.patients, self._variables.lesions, ["patient_id"]
        if set(inputs.values()) & set(lesions.columns):
            of_patient = rows.drop(lesions.drop(LESION_KEYS).columns)
            rows, keys = lesions.join(of_patient, "patient_id", maintain_order="left"), LESION_KEYS
        given = [rows[one].alias(wanted) for wanted, one in inputs.items()]
        return rows.select(keys), rows.select("patient_id", *given)

    def _add(
        self, keys: pl.DataFrame, reading: Reading, inputs: list[str], variable: Variable | None = None
    ) -> None:
        """What is computed from a variable is known no earlier than it."""
        variables, name = self._variables, reading.column.name
        late = [one for one in inputs if variables.readings[one].column.known == "after_treatment"]
        if late and variable and variable.known == "before_treatment":
            raise DefinitionError(
                f"key variables.{name}.known: it reads {some_of(late)}, known after treatment. Change that instead."
            )
        origins = {origin for one in inputs for origin in variables.origins[one]}
        variables.add(keys, reading.known_after_treatment() if late else reading, origins)
