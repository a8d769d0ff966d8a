"""Drafts the `clinical` entry for a table. Every line is tried on the table; a doubtful one becomes a comment."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from hccdata.clinical.draft_outcomes import UNSETTLED, dates_named, holds_dates, likely_outcomes
from hccdata.clinical.outcomes import read_outcome
from hccdata.clinical.records import RESERVED
from hccdata.clinical.source import Source
from hccdata.clinical.units import unit_key
from hccdata.clinical.variables import read_variable
from hccdata.clinical.vocabulary import Measure, Term, term_named, words_of
from hccdata.errors import DataError, HccdataError, some_of
from hccdata.ingest.id_map import IdMap
from hccdata.ingest.tables import TextTable, read_table
from hccdata.workspace.tables import ROW_NUMBER, Outcome, TableFile, Variable

MOST_OFFERED = 200
REPEATED = "an earlier table gives it"
_HOSPITAL_NUMBER = r"mrn|(hospital|medical record|record|chart) (id|no|number)|住院号"
# The likeliest first.
_ID_COLUMNS = (
    r".*patient barcode",
    r"(patient|study|subject|case|pat|pt) ?(id|identifier|code|no|number)",
    r"id|patient|subject|case|编号",
    r"(?!sample|lesion|hospital|other)\w+ id",
    _HOSPITAL_NUMBER,
    r"number|no",
)
_IDENTIFYING = re.compile(
    r"name\b|\bnom(e|bre)?\b|cognome|apellido|prénom|initials|birth|\bdob\b|geburt|nascita|naissance|nacimiento|address"
    r"|street|\bcity\b|\bzip\b|post(al)? ?code|phone|mobile|mail|\bssn\b|\bnhs\b|insurance|passport|fiscal|accession"
    rf"|uuid|barcode|\bid\b|identifier|comment|\bnotes?\b|surgeon|physician|doctor|姓名|氏名|电话|地址|身份证|\b({_HOSPITAL_NUMBER})\b"
)
_TREATMENT_DATE = r"surgery|operation|resection|ablation|transplant|tace|treatment|index|\bop\b"
_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")


def draft_table(path: Path, label: str, defined: dict[tuple[str, str], str]) -> str:
    """One list entry, to stand under `clinical:`. `label` is the path as the cohort's file should give it.

    A cohort defines each name once, so `defined` gains the table of each variable and outcome, by section and name.
    """
    table = read_table(path, label)
    _refuse_other_kinds(table)
    source = Source.of(table, TableFile(file=label, patient_id=_id_column(table)), IdMap(), None)
    column = source.definition.patient_id
    columns = [
        name for name in table.cells.columns if name != column and not _IDENTIFYING.search(words_of(name))
    ]
    columns = [name for name in columns if name not in table.repeated and source.text(name).count()]
    lines, keys = (
        [_line("file", label), _line("patient_id", column, _id_doubt(column))],
        source.patients.to_frame(),
    )
    if not keys.is_unique().all() and (
        lesions := [one for one in columns if re.fullmatch(r"lesion( (id|no|number))?", words_of(one))]
    ):
        lines.append(_line("lesion", lesions[0]))
        keys = keys.with_columns(source.lesions(lesions[0]))
        columns.remove(lesions[0])
    index_dates = None
    if treated := dates_named(source, columns, _TREATMENT_DATE):
        line, index_dates = _tried(source, "index_date", treated, partial(_index_dates, source, treated))
        lines.append(line)
    outcomes = dict(likely_outcomes(source, columns))
    told = {value for outcome in outcomes.values() for value in outcome.values() if isinstance(value, str)}
    variables = list(_variables(source, keys, [name for name in columns if name not in told]))
    if not outcomes and column == ROW_NUMBER and all(line.startswith("#") for line in variables):
        raise DataError(f"{label}: has no patient id, outcome or liver variable.")
    sections = {
        "variables": variables,
        "outcomes": [_outcome(source, keys, name, one, index_dates) for name, one in outcomes.items()],
    }
    for section, entries in sections.items():
        lines.append(f"{section}:")
        for line in entries:
            first = (
                label if line.startswith("#") else defined.setdefault((section, line.split(":")[0]), label)
            )
            lines.append(f"  {line}" if first == label else f"  # {line}  # {REPEATED}")
    if not outcomes:
        lines.append("  # None was recognised. As in: recurrence: {time: RFS, unit: months, event: Status}")
    return "- " + "\n  ".join(lines) + "\n"


def _refuse_other_kinds(table: TextTable) -> None:
    if table.cells.is_empty() or table.cells.width < 2:
        raise DataError(f"{table.label}: has no rows, or only one column.")
    if sum(bool(re.search(r"_(shape|firstorder|gl[a-z]+m)_", name)) for name in table.cells.columns) > 5:
        raise DataError(f"{table.label}: holds radiomic features. List it under `feature_tables:`.")
    if table.has("patient_id") and (table.has("image") or table.has("slide")):
        raise DataError(f"{table.label}: is a manifest of images.")


def _id_column(table: TextTable) -> str:
    complete = [one.name for one in table.cells if one.name not in table.repeated and not one.has_nulls()]
    likely = (
        name
        for pattern in _ID_COLUMNS
        for name in table.cells.columns
        if re.fullmatch(pattern, words_of(name))
    )
    first = next(likely, None)
    if first and first not in complete:
        raise DataError(f'{table.label}: its id column "{first}" is repeated or has empty cells. Mend it.')
    return first or ROW_NUMBER


def _id_doubt(column: str) -> str:
    if column == ROW_NUMBER:
        return "no id column was recognised; name it, or these rows match no other file"
    return (
        "hospital numbers? `id_map:` keeps them out of the store"
        if re.fullmatch(_HOSPITAL_NUMBER, words_of(column))
        else ""
    )


def _index_dates(source: Source, column: str) -> pl.Series:
    dates = source.dates(column)
    source.distinct(source.patients.to_frame(), {"index_date": dates}, "")
    return dates


def _variables(source: Source, keys: pl.DataFrame, columns: list[str]) -> Iterator[str]:
    """The vocabulary's variables. The others are only offered, since any of them may tell of the outcome."""
    taken, offered = set(RESERVED), []
    for column in columns:
        term, unit = _term_and_unit(column)
        cells = source.text(column).drop_nulls()
        if term and term.name not in taken:
            taken.add(term.name)
            yield _variable(source, keys, term, column, unit)
        elif (
            cells.n_unique() <= max(2, len(cells) // 4)
            or cells.str.contains(r"^[<>-]?\d{0,5}[.,]?\d+$").mean() == 1
        ):
            offered += [] if holds_dates(cells) or cells.str.contains(r"^\d{7,}$").all() else [column]
    if offered:
        yield "# Add any of these that is known before treatment, or give it `known: after_treatment`:"
        yield from (
            f"# {_line(words_of(column).replace(' ', '_'), column)}" for column in offered[:MOST_OFFERED]
        )


def _term_and_unit(column: str) -> tuple[Term | None, str | None]:
    """From names such as "Albumin (g/dL)", "afp_ng_ml" and "PLATELET_COUNT_PRERESECTION"."""
    bracketed = _BRACKETED.search(column)
    words = re.sub(
        r"\b(pre ?(op\w*|resection|treatment)|baseline|level|at procurement)\b",
        "",
        words_of(_BRACKETED.sub("", column)),
    ).split()
    for count in range(len(words), 0, -1):
        term, rest = (
            term_named(" ".join(words[:count])),
            bracketed[1] if bracketed else "/".join(words[count:]),
        )
        is_unit = isinstance(term, Measure) and unit_key(rest) in term.factors
        if term and (is_unit or count == len(words)):
            # Neutrophils (%) are not a count of them.
            return (None, None) if "%" in rest else (term, rest if is_unit else None)
    return None, None


def _variable(source: Source, keys: pl.DataFrame, term: Term, column: str, unit: str | None) -> str:
    def read(variable: Variable) -> pl.Series:
        values = read_variable(source, term.name, variable, column).values
        return source.distinct(keys, {term.name: values}, "Choose rows with `where:`.")[term.name]

    written: Any = {"column": column, "unit": unit} if unit else column
    line, values = _tried(source, term.name, written, partial(read, Variable.model_validate(written)))
    if unit and values is not None and not values.count():
        return _line(
            term.name, column, f"no value is plausible in {unit}, as the header has it. Add `unit:`."
        )
    return line


def _outcome(
    source: Source, keys: pl.DataFrame, name: str, written: dict[str, Any], index_dates: pl.Series | None
) -> str:
    if unsettled := [key for key, value in written.items() if value == UNSETTLED]:
        return f"# {_line(name, written, f'the table does not tell {some_of(unsettled)}: fill in, and remove the first #')}"

    def read() -> pl.Series:
        rows = read_outcome(source, name, Outcome.model_validate(written), index_dates, [])
        return source.distinct(keys, {name: rows.to_struct()}, "Choose rows with `where:`.")[name]

    return _tried(source, name, written, read)[0]


def _tried(
    source: Source, key: str, written: Any, read: Callable[[], pl.Series]
) -> tuple[str, pl.Series | None]:
    """The line with the notices that it causes, or as a comment with the reason why it fails."""
    source.notices.clear()
    try:
        values = read()
    except HccdataError as error:
        return f"# {_line(key, written, str(error).removeprefix(f'{source.table.label}, '))}", None
    return _line(key, written, " ".join(dict.fromkeys(notice.message for notice in source.notices))), values


def _line(key: str, value: Any, comment: str = "") -> str:
    """One line, whatever the text holds, so that a "#" before it comments out all of it."""
    text = yaml.safe_dump(
        {key: value}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6
    )
    printable = "".join(letter for letter in " ".join(comment.split()) if letter.isprintable())
    return " ".join(text.strip()[1:-1].splitlines()) + (f"  # {printable}" if printable else "")
