"""Saves the draft of a new cohort, and says what to check in it."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hccdata.cli import output
from hccdata.errors import DefinitionError
from hccdata.ingest.drafting.cohort import draft_cohort, slide_manifest_beside
from hccdata.spreadsheets import inert_csv
from hccdata.steps.context import Context
from hccdata.workspace.names import ALLOWED, identity_of, is_name

MOST_DOUBTS = 50


def add_cohort(context: Context, name: str, given: Sequence[Path]) -> None:
    workspace = context.workspace
    if not is_name(name):
        raise DefinitionError(f'"{name}" cannot name a cohort. Use only {ALLOWED}.')
    definition, manifest = workspace.root / f"cohorts/{name}.yaml", workspace.root / f"manifests/{name}.csv"
    twins = [one for one in workspace.names("cohorts") if identity_of(one) == identity_of(name)]
    if twins:
        raise DefinitionError(
            f"{workspace.label('cohorts', twins[0])} exists. Edit it, or choose another name."
        )
    with closing(context):
        draft = draft_cohort(
            workspace, [found_path(context, path) for path in given], manifest, context.executor
        )
    tables = {manifest: draft.manifest, slide_manifest_beside(manifest): draft.slide_manifest}
    drafted = {path: table for path, table in tables.items() if table is not None}
    for path in filter(Path.exists, drafted):
        raise DefinitionError(f"{workspace.portable(path)} exists. Remove it, or choose another name.")
    for path, table in drafted.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(inert_csv(table), "utf-8")
    definition.parent.mkdir(exist_ok=True)
    definition.write_text(draft.text, "utf-8")
    print(f"Drafted {workspace.portable(definition)}. Check it, then: hccdata run {name}")
    if draft.doubts:
        print(f"\n{output.table(['to check'], [[doubt] for doubt in draft.doubts[:MOST_DOUBTS]])}")
    if len(draft.doubts) > MOST_DOUBTS:
        print(f"and {len(draft.doubts) - MOST_DOUBTS} more.")


def found_path(context: Context, path: Path) -> Path:
    """As the shell sees it, or as a cohort's file would."""
    for candidate in (Path(os.path.normpath(path.absolute())), context.workspace.resolve(str(path))):
        if candidate.exists():
            return candidate
    raise DefinitionError(f"{path}: there is no such file or folder.")
