"""Turns a folder of labelled tiles into a cohort and a segmenter, and runs them."""

from pathlib import Path

import polars as pl

from hccdata.cli import output, running
from hccdata.cli.adding import found_path
from hccdata.errors import DefinitionError
from hccdata.features.nuclei.extractors import IMPORTED
from hccdata.ingest.slides.files import CREDIBLE_MICRONS, is_credible
from hccdata.ingest.slides.labelled_tiles import tiles_in
from hccdata.ingest.slides.tissue_names import UNKNOWN
from hccdata.spreadsheets import inert_csv
from hccdata.steps.context import Context
from hccdata.store.query import Queries
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.names import ALLOWED, identity_of, is_name

FEWEST_PATIENTS_TO_SPLIT = 10
_ALL_FOR_TRAINING = "# There were too few patients to hold any out.\nsplit: {validation: 0, test: 0}\n"


def train_on_tiles(workspace: WorkspaceFolder, folder: Path, microns_per_pixel: float, name: str) -> int:
    if not is_name(name) or name == IMPORTED:
        raise DefinitionError(f'"{name}" cannot name a segmenter. Use only {ALLOWED}, and not "{IMPORTED}".')
    if not is_credible(microns_per_pixel):
        raise DefinitionError(f"--microns-per-pixel {microns_per_pixel} is not within {CREDIBLE_MICRONS}.")
    cohort, context = f"{name}_tiles", Context(workspace)
    tiles = pl.DataFrame(
        {
            "patient_id": tile.patient,
            "slide": str(tile.picture),
            "tissue": UNKNOWN,
            "nuclei": str(tile.labels),
            "microns_per_pixel": microns_per_pixel,
        }
        for tile in tiles_in(found_path(context, folder))
    )
    _write_files(workspace, name, cohort, tiles)
    if status := running.run(workspace, cohort, [], [], [name]):
        return status
    accuracy = Queries(context.store).frame(
        "select method, count(*) as held_out_tiles, avg(dice) as dice, avg(aji) as aji, avg(f1) as f1 "
        "from nuclei_accuracy where segmenter = ? group by all order by all",
        [name],
    )
    print(
        output.whole_table(accuracy)
        if len(accuracy)
        else "No tile was held out, so judge it by the overlays."
    )
    print(f"To use it, give a feature set of nuclei `params: {{segmenter: {name}}}`.")
    return 0


def _write_files(workspace: WorkspaceFolder, name: str, cohort: str, tiles: pl.DataFrame) -> None:
    """A second call lists the tiles anew, and keeps the definitions as the user has left them."""
    manifest = f"manifests/{cohort}.csv"
    files = {manifest: inert_csv(tiles)}
    if name not in workspace.names("segmenters") or workspace.segmenter(name).train_on != cohort:
        taken = [manifest] * (workspace.root / manifest).exists() + [
            workspace.label(folder, one)
            for folder, own in (("segmenters", name), ("cohorts", cohort))
            for one in workspace.names(folder)
            if identity_of(one) == identity_of(own)
        ]
        if taken:
            raise DefinitionError(f"{taken[0]} exists. Choose another name with --name.")
        is_few = tiles["patient_id"].n_unique() < FEWEST_PATIENTS_TO_SPLIT
        files[f"cohorts/{cohort}.yaml"] = (
            f"# `hccdata train-nuclei` rewrites this manifest.\nslides: [{manifest}]\n"
        )
        files[f"segmenters/{name}.yaml"] = f"kind: nuclei\ntrain_on: {cohort}\n" + _ALL_FOR_TRAINING * is_few
    for file, text in files.items():
        (workspace.root / file).parent.mkdir(exist_ok=True)
        (workspace.root / file).write_text(text, "utf-8")
