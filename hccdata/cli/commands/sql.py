from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hccdata.cli import output
from hccdata.errors import DefinitionError
from hccdata.spreadsheets import inert_csv


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    call: typer.Context,
    query: str,
    format: Annotated[Format | None, Option(help="Default: by the ending of --out, else table.")] = None,
    out: Annotated[Path | None, Option(help="Write to this file.")] = None,
    as_of: Annotated[
        str | None, Option(help="Query the store as it was at a tag, day or time (UTC).")
    ] = None,
) -> None:
    """Query the store in DuckDB's SQL."""
    from hccdata.api.workspace import Workspace

    if out and not format and out.suffix.lower() in (".parquet", ".xlsx"):
        raise DefinitionError(
            f"--out writes CSV or JSON, so name the file .csv or .json. For Parquet, query: copy (...) to '{out.stem}.parquet'"
        )
    frame = Workspace(call.obj).sql(query, as_of=as_of)
    chosen = format or (
        Format.table if out is None else Format.json if out.suffix.lower() == ".json" else Format.csv
    )
    text = {"table": output.frame_table, "csv": inert_csv, "json": output.json_array}[chosen](frame)
    if out:
        out.write_text(text.removesuffix("\n") + "\n", "utf-8")
    else:
        print(text.removesuffix("\n"))
