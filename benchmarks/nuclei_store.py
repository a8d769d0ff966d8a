"""Per-patient aggregates over 2.4 million nuclei in the store, against a plain view over one Parquet file."""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl

from benchmarks.slides import peak_gigabytes, run
from hccdata.demo import slides
from hccdata.demo.patients import simulate
from hccdata.digests import digest_bytes
from hccdata.features.nuclei.measurements import measure
from hccdata.parallel.executor import Inline
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.nuclei.labels import whole_nuclei
from hccdata.segmentation.nuclei.stains import Stains
from hccdata.steps import graph
from hccdata.steps.context import Context
from hccdata.store.database import literal
from hccdata.workspace.folder import WorkspaceFolder

PATIENTS, NUCLEI_PER_ROI, REPEATS = 160, 750, 15
AGGREGATES = (
    "count(*)",
    "avg(AreaShape_Area)",
    "count(*), avg(AreaShape_Area), stddev(AreaShape_FormFactor), avg(Intensity_MeanIntensity)",
    "median(AreaShape_Area)",
    "avg(columns('Intensity_'))",
)


class _InProcess(Context):
    executor = Inline()  # type: ignore[assignment]


def _made_up(measured: pl.DataFrame, random: np.random.Generator, *_: object) -> pl.DataFrame:
    """In place of measuring an ROI: real rows, with noise so that they compress no better than real ones."""
    noise = pl.Series(random.uniform(0.99, 1.01, NUCLEI_PER_ROI), dtype=pl.Float32)
    return measured[random.integers(measured.height, size=NUCLEI_PER_ROI)].with_columns(
        (pl.selectors.float() - pl.selectors.by_name("AreaShape_Area")) * noise,
        nucleus=pl.int_range(1, NUCLEI_PER_ROI + 1, dtype=pl.Int32),
        outlines_blob=pl.lit(digest_bytes(random.bytes(8))),
    )


def fill(root: Path) -> None:
    """Through the ordinary steps, with 20 tiny ROIs on each synthetic slide."""
    random = np.random.default_rng(0)
    slides.write_slides(root, simulate(PATIENTS, random), random)
    rois = "{area_mm2: 0.001, tumor: 14, non_tumor: 6, min_sharpness: 0}"
    (root / "cohorts/all.yaml").write_text(f"slides: slides.csv\nrois: {rois}")
    (root / "features/nuclei.yaml").write_text("extractor: nuclei")
    rgb = slides.tissue((1000, 1000), 1, random).repeat(2, axis=0).repeat(2, axis=1)
    measured = measure(rgb, whole_nuclei(segment(rgb, 0.25)), Stains.estimate(rgb))
    context = _InProcess(WorkspaceFolder(root))
    with patch("hccdata.steps.nuclei_values._measure", partial(_made_up, measured, random)):
        run(context, "all")
    graph.finish_run(context)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = WorkspaceFolder.create(Path(scratch)).root
        fill(root)
        print(f"The peak memory of storing them: {peak_gigabytes():.2f} GB")
        with duckdb.connect(root / "hcc.duckdb", read_only=True) as database:
            database.execute("set enable_progress_bar = false")
            file = literal(root / "plain.parquet")
            database.execute(f"copy features.nuclei to {file}; create temp view plain as from {file}")
            print(f"{len(database.sql('select patient_id from plain')):,} nuclei")
            for aggregate in AGGREGATES:
                times: dict[str, list[float]] = {"features.nuclei": [], "plain": []}
                for view in [*times] * REPEATS:
                    started = time.process_time()
                    database.execute(
                        f"select patient_id, {aggregate} from {view} group by patient_id"
                    ).fetchall()
                    times[view].append(time.process_time() - started)
                ours, plain = map(median, times.values())
                print(
                    f"{aggregate}: {ours:.3f} CPU-s; one file: {plain:.3f}; {ours / plain:.2f} times as long"
                )
