"""A workspace that tests fill and drive, and the real data that some of them read."""

import io
import os
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk

import hccdata
from hccdata.cli.main import main
from hccdata.imaging.grid import Grid
from hccdata.parallel.executor import Inline
from hccdata.steps import graph
from hccdata.steps.context import Context
from hccdata.workspace.folder import WorkspaceFolder

REPOSITORY = Path(__file__).parents[1]
DATA = REPOSITORY.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public test data is not beside the repository")
needs_services = pytest.mark.skipif(
    "HCCDATA_TEST_POSTGRES" not in os.environ, reason="`make test-services` starts PostgreSQL and Dask"
)

GRID = Grid((16, 14, 10), (1.0, 1.2, 2.0), (-10.0, 5.0, 30.0))
FIRST_ORDER = "extractor: radiomics\nparams: {featureClass: {shape: , firstorder: }}\n"


def ball(radius=4.0, grid=GRID):
    z, y, x = np.indices(grid.shape)
    return ((z - 5) ** 2 * 2 + (y - 7) ** 2 + (x - 8) ** 2 <= radius**2).astype(np.uint8)


def write_image(path, array, grid=GRID):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(grid.image_of(array), path)
    return path


@dataclass
class Finished:
    status: int
    out: str
    err: str


class InlineContext(Context):
    """Spares a test the start of worker processes."""

    executor = Inline()


class Project:
    def __init__(self, root):
        self.root = WorkspaceFolder.create(root).root

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), "utf-8")
        return path

    def add_cohort(self, name="main", patients=12, seed=0):
        """Small scans whose brightness predicts an early recurrence, with a clinical table."""
        random = np.random.default_rng(seed)
        folder, ids = self.root / "data" / name, [f"P{number:03}" for number in range(patients)]
        signal = random.standard_normal(patients)
        for patient, level in zip(ids, signal, strict=True):
            write_image(
                folder / f"{patient}.nii.gz", random.normal(100 + 40 * level, 30, GRID.shape).astype(np.int16)
            )
            write_image(folder / f"{patient}_mask.nii.gz", ball())
        files = {"image": [f"{one}.nii.gz" for one in ids], "mask": [f"{one}_mask.nii.gz" for one in ids]}
        pl.DataFrame({"patient_id": ids, **files, "modality": "CT"}).write_csv(folder / "images.csv")
        months = random.exponential(24 * np.exp(-2 * signal))
        clinical = {
            "ID": ids,
            "Age": random.integers(40, 80, patients),
            "Sex": random.choice(["F", "M"], patients),
        }
        outcome = {"RFS": np.minimum(months, 60).round(2), "Status": (months < 60).astype(int)}
        pl.DataFrame(clinical | outcome).write_csv(folder / "clinical.csv")
        self.write(
            f"cohorts/{name}.yaml",
            f"""
            clinical:
              - file: data/{name}/clinical.csv
                patient_id: ID
                variables: {{age: Age, sex: Sex}}
                outcomes:
                  recurrence: {{time: RFS, unit: months, event: Status}}
            images: [data/{name}/images.csv]
            """,
        )
        return folder

    def context(self):
        return InlineContext(WorkspaceFolder(self.root))

    def run(self, cohort="main", features=(), studies=()):
        """The steps of `hccdata run`, without Dagster or workers. Returns each result by its step's key."""
        context = self.context()
        try:
            runs = graph.plan(context.workspace, cohort, features, studies)
            return {step.key: step.run(context, run.cohort) for run in runs for step in run.steps}
        finally:
            graph.finish_run(context)

    def cli(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
            main(["-w", str(self.root), *map(str, arguments)])
        return Finished(exited.value.code, out.getvalue(), err.getvalue())

    def sql(self, query, *parameters):
        return hccdata.open(self.root).sql(query, list(parameters))

    def rows(self, query, *parameters):
        return self.sql(query, *parameters).rows()

    def one(self, query, *parameters):
        return self.sql(query, *parameters).item()


def pretrained(backbone):
    """The folder of a backbone's files. The test is skipped where they cannot be downloaded."""
    from hccdata.errors import HccdataError
    from hccdata.features.cnn import weights

    try:
        weights.downloaded(backbone) or weights.download(backbone)
    except HccdataError as error:
        pytest.skip(str(error))
    return weights.downloaded(backbone)[0].parent
