"""From a slide of 50,000 x 50,000 pixels to both tables of nuclei, against a plain script on the same ROIs."""

import json
import re
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import openslide
import polars as pl
import psutil
import shapely
from PIL import Image
from skimage.color import rgb2hed

from benchmarks.nuclei import TILES, watershed
from benchmarks.timing import report
from hccdata.demo.slides import TILE, tiles_of, write_tiff
from hccdata.parallel.executor import map_all
from hccdata.steps import graph
from hccdata.steps.context import Context
from hccdata.store.query import Queries
from hccdata.workspace.folder import WorkspaceFolder

SIDE, TISSUE_SIDE, PERIOD = 50_000, 32_768, 1024
PLAIN_ROIS = 6


def write_slide(folder: Path) -> None:
    """A real tile, repeated over 8 x 8 mm of a JPEG pyramid at 0.25 µm. Its left half is called tumour."""
    rgb = np.array(Image.open(TILES / "test" / "TCGA-69-7764-01A-01-TS1.png"))
    pattern = np.pad(rgb, [(0, PERIOD - 1000)] * 2 + [(0, 0)], mode="reflect")
    [glass] = tiles_of(Image.new("RGB", (TILE, TILE), (243, 243, 243)))
    levels = []
    for shrink in (1, 4, 16, 64):
        small = np.array(Image.fromarray(pattern).reduce(shrink))
        tiles = list(tiles_of(Image.fromarray(np.tile(small, (shrink, shrink, 1)))))
        places = product(range(-(-(SIDE // shrink) // TILE)), repeat=2)
        within = TISSUE_SIDE // shrink // TILE
        chosen = [tiles[y % 4 * 4 + x % 4] if max(y, x) < within else glass for y, x in places]
        levels.append(((SIDE // shrink,) * 2, iter(chosen)))
    write_tiff(folder / "slide.tif", 0.25, levels)
    half = TISSUE_SIDE // 2
    areas = [
        {
            "geometry": shapely.box(left, 0, left + half, TISSUE_SIDE).__geo_interface__,
            "properties": {"name": name},
        }
        for left, name in ((0, "tumor"), (half, "non-tumor"))
    ]
    (folder / "areas.geojson").write_text(json.dumps(areas))
    (folder / "slides.csv").write_text("patient_id,slide,annotations\nP1,slide.tif,areas.geojson\n")


def plain(slide: openslide.OpenSlide, corner: tuple[int, int]) -> pl.DataFrame:
    """The same families of measurements, but no judging of ROIs, no ROI features and no store."""
    import cp_measure
    from cp_measure.bulk import get_core_measurements

    cp_measure.set_accelerator("numba")
    rgb = np.asarray(slide.read_region(corner, 0, (2000, 2000)).convert("RGB"))
    labels, stain = watershed(rgb, 0.25), rgb2hed(rgb)[..., 0]
    stain /= stain.max()
    measurements = get_core_measurements()
    families = ("sizeshape", "feret", "zernike", "intensity", "texture")
    return pl.DataFrame(
        {name: value for one in families for name, value in measurements[one](labels, stain).items()}
    )


def _cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(one.cpu_times()[:2]) for one in (own, *own.children(recursive=True)))


def peak_gigabytes(_: object = None) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e9


def run(context: Context, cohort: str) -> None:
    for planned in graph.plan(context.workspace, cohort, [], []):
        for step in planned.steps:
            step.run(context, cohort)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = WorkspaceFolder.create(Path(scratch)).root
        write_slide(root)
        (root / "hccdata.yaml").write_text("workers: 1")
        (root / "cohorts/warm.yaml").write_text("slides: slides.csv\nrois: {tumor: 1, non_tumor: 0, seed: 1}")
        (root / "cohorts/timed.yaml").write_text("slides: slides.csv")
        for name in ("nuclei", "nuclei_roi"):
            (root / f"features/{name}.yaml").write_text(f"extractor: {name}")
        context = Context(WorkspaceFolder(root))
        run(context, "warm")
        # The time includes one reading of the whole file, for its digest.
        (root / "slide.tif").touch()
        time.sleep(2.5)
        started = _cpu_seconds()
        run(context, "timed")
        ours = _cpu_seconds() - started
        [peak] = map_all(context.executor, peak_gigabytes, [None], "Memory")
        context.close()
        queries = Queries(context.store)
        corners = queries.frame(
            "select (4 * x_um)::int, (4 * y_um)::int from rois where cohort = 'timed' and rejected is null"
        ).rows()
        nuclei = queries.frame("select count(*) from features.nuclei where cohort = 'timed'").item()
        with openslide.OpenSlide(root / "slide.tif") as slide:
            plain(slide, corners[-1])
            started = time.process_time()
            found = sum(plain(slide, corner).height for corner in corners[:PLAIN_ROIS])
            theirs = time.process_time() - started
    print(
        f"{len(corners)} ROIs of {nuclei // len(corners)} nuclei (plain: {found // PLAIN_ROIS}); the worker's peak: {peak:.2f} GB"
    )
    report("Slide to tables, CPU time per ROI", ours / len(corners), "a plain script", theirs / PLAIN_ROIS)
