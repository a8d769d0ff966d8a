"""A study's own rules for which patients or lesions it is about."""

from collections.abc import Mapping

import polars as pl

from hccdata.clinical.expressions import Expressions
from hccdata.clinical.pooling import apply_rules
from hccdata.errors import DefinitionError

LESION_SIZES = ("diameter_mm", "volume_ml")
"""The keys of an extracted feature set that a rule may read."""


def broken_rules(
    known: pl.DataFrame, rules: Mapping[str, str], label: str, must_decide: bool
) -> tuple[pl.Series, dict[str, pl.Series]]:
    """For each row of `known`, why it is ruled out, if it is; and the rows that each rule cannot decide.

    Unless it `must_decide`, a rule leaves out only those who are known to break it.
    """
    broken, undecided = pl.repeat(None, known.height, dtype=pl.String, eager=True), {}
    names = {name.lower() for name in known.columns}
    for name, rule in rules.items():
        if not must_decide and Expressions().names_in(rule) - names:
            continue
        try:
            verdicts = apply_rules(known, {name: rule}, label)
        except DefinitionError as error:
            raise DefinitionError(
                f"{error} To do without a preset's rule, write `include: {{{name}: false}}`."
            ) from None
        is_broken = verdicts["rule"].is_not_null() & ~verdicts["is_unknown"]
        broken = broken.set(is_broken & broken.is_null(), f'not "{name}"')
        if must_decide:
            undecided[f'no data for "{name}"'] = verdicts["is_unknown"]
    return broken, undecided
