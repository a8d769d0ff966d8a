"""`hccdata extract`: radiomics of one image or of a batch, straight to a table."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from hccdata.cli import output
from hccdata.errors import DefinitionError
from hccdata.features.extractor import Measured, read_parameter_file
from hccdata.features.radiomics import batch
from hccdata.features.radiomics.params import Params, Setting
from hccdata.ingest.volumes import is_volume_file
from hccdata.parallel.executor import Done, Inline, map_all
from hccdata.parallel.local import LocalExecutor, affordable_workers
from hccdata.spreadsheets import inert_csv
from hccdata.workspace import yaml_file
from hccdata.workspace.settings import Settings


def read_params(file: Path | None, overrides: Sequence[str]) -> Params:
    given = read_parameter_file(file, str(file)) if file else None
    params = yaml_file.validate(given, Params, str(file))
    if not overrides:
        return params
    changed = dict(map(_parsed, overrides))
    yaml_file.validate(changed, Setting, "--setting")
    given = given or {}
    return yaml_file.validate(
        given | {"setting": (given.get("setting") or {}) | changed}, Params, "--setting"
    )


def check_destination(out: Path | None, inputs: Sequence[Path | None]) -> None:
    """A mistake here should show now, not after the whole batch."""
    if out is None:
        return
    if out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise DefinitionError(f"--out {out}: cannot be written. Name a file in a folder that exists.")
    if out.exists() and any(one and one.exists() and out.samefile(one) for one in inputs):
        raise DefinitionError(f"--out {out}: that is an input, and would be overwritten. Name another file.")


def of_one(image: Path, mask: Path, params: Params) -> pl.DataFrame:
    measured = batch.Case(image, mask, params).measure()
    for remark in measured.remarks:
        output.note(f"Warning: {mask}: {remark}")
    return _beside(pl.DataFrame({"Image": str(image), "Mask": str(mask)}), [measured])


def of_batch(path: Path, params: Params, jobs: int | None) -> tuple[pl.DataFrame, int]:
    """The batch's own columns, then the features, and the exit status. A row that fails stays, without features."""
    if is_volume_file(path) or path.is_dir():
        raise DefinitionError(f"{path}: name its mask too, as in `hccdata extract IMAGE MASK`.")
    table, cases = batch.read(path, params)
    results: list[Mapping[str, float]] = [{}] * len(cases)
    for done in _measured(cases, jobs or affordable_workers(Settings().memory_per_worker_gb)):
        place = f"{path}, row {table.row_numbers[done.index]}"
        if done.error is None:
            results[done.index] = done.value
            for remark in done.value.remarks:
                output.note(f"Warning: {place}: {remark}")
        else:
            output.note(f"Error: {': '.join(filter(None, [place, done.source, done.error]))}")
    if failed := sum(not isinstance(result, Measured) for result in results):
        output.note(f"{failed} of {len(cases)} rows failed, and have no features.")
    return _beside(table.cells, results), int(failed > 0)


def write(frame: pl.DataFrame, out: Path | None, as_json: bool) -> None:
    text = output.json_array(frame) + "\n" if as_json else inert_csv(frame)
    if out:
        out.write_text(text, "utf-8")
    else:
        print(text, end="")


def _parsed(override: str) -> tuple[str, object]:
    name, colon, text = (part.strip() for part in override.partition(":"))
    if not colon:
        raise DefinitionError(f'--setting "{override}": write NAME:VALUE, as in binWidth:10.')
    values = [
        int(part) if part.strip().isdecimal() else part.strip() or None
        for part in text.strip("[]").split(",")
    ]
    return name, values if len(values) > 1 else values[0]


def _measured(cases: Sequence[batch.Case], jobs: int) -> Iterator[Done]:
    if len(cases) == 1:
        yield from Inline().map(batch.Case.measure, cases, "extract")
        return
    with tempfile.TemporaryDirectory() as locks, closing(LocalExecutor(jobs, Path(locks))) as executor:
        map_all(executor, batch.Case.prepare, cases[:1], "extract (preparing)")
        yield from executor.map(batch.Case.measure, cases, "extract")


def _beside(keys: pl.DataFrame, results: Sequence[Mapping[str, float]]) -> pl.DataFrame:
    """Fresh values replace those of an earlier run, so that an output can serve as a batch again."""
    names = list(dict.fromkeys(name for result in results for name in result))
    if not names:
        return keys
    numbers = np.array([[result.get(name, np.nan) for name in names] for result in results])
    return keys.drop(names, strict=False).hstack(pl.from_numpy(numbers, names, orient="row").fill_nan(None))
