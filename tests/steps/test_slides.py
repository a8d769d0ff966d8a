import itertools

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy.ndimage import gaussian_filter

from hccdata.errors import DataError
from hccdata.ingest.slides.inspection import inspect_slide
from hccdata.ingest.slides.manifest import ListedSlide
from hccdata.ingest.slides.sampling import TissueMap
from hccdata.ingest.slides.slide import open_slide
from hccdata.steps.chosen_rois import box_of
from hccdata.steps.review import draw_thumbnails
from hccdata.steps.slides import INSPECTION
from hccdata.steps.status import statuses
from hccdata.workspace.slides import SlideSources
from tests.ingest.slide_files import feature, stained, write_geojson, write_pyramid
from tests.support import DATA, needs_data

ROIS = "select roi, tissue, x_um, y_um, width_um from rois where rejected is null order by roi"


def listed(
    project, rows, rois="area_mm2: 0.01", header="patient_id,slide,annotations,tissue,microns_per_pixel"
):
    project.write("slides.csv", "\n".join([header, *rows]))
    project.write("cohorts/main.yaml", f"slides: slides.csv\nrois: {{{rois}}}")
    return project.run()["slides"]


@pytest.fixture
def slide(project):
    """700 x 500 µm: a round tumour with a necrotic centre in liver, and glass on the right."""
    rgb = stained(1000, 1400)
    rgb[:, 1200:] = 244
    write_pyramid(project.root / "a.tif", rgb)
    tumor, necrosis = shapely.Point(450, 500).buffer(440), shapely.box(420, 470, 480, 530)
    areas = feature(tumor, "Tumor"), feature(necrosis, "Necrosis"), feature((0, 0, 1400, 1000), "Liver")
    write_geojson(project.root / "a.geojson", *areas)
    return tumor, necrosis


def test_rois_lie_apart_in_their_tissue_and_follow_the_seed(project, slide):
    def rois(settings):
        listed(project, ["P1,a.tif,a.geojson,,"], f"area_mm2: 0.01, {settings}")
        return project.rows(ROIS)

    found = rois("tumor: 4, non_tumor: 2")
    assert [row[1] for row in found] == ["tumor"] * 4 + ["non_tumor"] * 2
    boxes = [shapely.box(2 * x, 2 * y, 2 * (x + side), 2 * (y + side)) for *_, x, y, side in found]
    assert {box.area for box in boxes} == {200 * 200}
    assert all((slide[0] - slide[1]).covers(box) for box in boxes[:4])
    assert not any(slide[0].intersects(box) or box.bounds[2] > 1300 for box in boxes[4:])
    assert not any((one & other).area for one, other in itertools.combinations(boxes, 2))
    assert {row[1:] for row in found} < {row[1:] for row in rois("tumor: 5, non_tumor: 3")}
    assert rois("tumor: 4, non_tumor: 2, seed: 1") != found
    assert rois("tumor: 4, non_tumor: 2") == found
    rois("tumor: 99, non_tumor: 0")
    assert "of 99 tumor ROIs. No more fit" in project.one("select message from notices")


def test_what_is_read_of_a_slide_is_pinned(project):
    """When these change, rename INSPECTION and raise the algorithm version of each extractor of ROIs."""
    path = write_pyramid(project.root / "a.tif", stained(1400, 1400), 0.47)
    listed = ListedSlide("P1", path, None, None, None, ((None, "tumor"),))
    [roi] = inspect_slide(path, "ab", listed, SlideSources(rois={"area_mm2": 0.01, "tumor": 1}))["rois"]
    with open_slide(path) as slide:
        pixels = slide.read(box_of(roi), 0.25), np.array(TissueMap(slide).patches(0.5))
    found = [roi["x_um"], roi["y_um"], roi["sharpness"], roi["cells_per_mm2"], *(one.std() for one in pixels)]
    assert (INSPECTION, found) == (
        "slides-1",
        pytest.approx([315.84, 421.12, 0.59967, 6400, 45.872, 45.870], rel=1e-4),
    )


def test_each_fault_is_found_and_kept(project):
    sound = stained(400, 400)
    bare = np.clip(np.random.default_rng(0).normal((215, 135, 195), 6, sound.shape), 0, 255).astype(np.uint8)
    y, x = np.indices(sound.shape[:2])[..., None]
    red_cells = (np.hypot(y % 16 - 8, x % 16 - 8) < 7) & (x < 200)
    pictures = {
        "sound": sound,
        "faint": (255 * (sound / 255) ** 0.35).astype(np.uint8),
        "little tissue": np.where(x < 200, sound, np.uint8(244)),
        "blood": np.where(red_cells, np.uint8([200, 55, 80]), sound),
        "blur": gaussian_filter(sound, (3, 3, 0)),
        "necrosis": np.where(x < 130, sound, bare),
        "few cells": np.where(np.hypot(y % 110 - 55, x % 110 - 55) < 7, np.uint8([80, 60, 150]), bare),
    }
    for name, rgb in pictures.items():
        Image.fromarray(rgb).save(project.root / f"{name}.png")
    listed(project, [f"{name},{name}.png,,T,0.5" for name in pictures], "")
    assert dict(project.rows("select patient_id, rejected from rois where is_given and width_um = 200")) == {
        name: None if name in ("sound", "faint") else name for name in pictures
    }
    assert (
        project.one("select count(*) from notices where message like '%0 of 1 tumor ROIs. Rejected: 1 for%'")
        == 5
    )


def test_a_rejected_roi_is_replaced(project):
    rgb = stained(420, 1680)
    rgb[:, :840] = gaussian_filter(rgb[:, :840], (4, 4, 0))
    write_pyramid(project.root / "a.tif", rgb)
    listed(project, ["P1,a.tif,,tumor,"], "area_mm2: 0.01, tumor: 6")
    assert [x > 340 for _, _, x, *_ in project.rows(ROIS)] == [True] * 6
    assert project.rows("select distinct rejected, x_um < 420 from rois where rejected is not null") == [
        ("blur", True)
    ]


def test_given_rois_take_the_place_of_sampled_ones(project, slide):
    write_geojson(project.root / "mine.geojson", feature((100, 300, 340, 500)))
    listed(project, ["P1,a.tif,a.geojson,,", "P1,a.tif,mine.geojson,,"], "area_mm2: 0.01, non_tumor: 1")
    first, second = project.rows(ROIS)
    assert (first, second[1]) == ((1, "tumor", 50, 150, 120), "non_tumor")
    assert project.one("select count(*) from sources") == 3


def test_a_slide_is_looked_at_once_and_a_faulty_one_stops_no_other(project, slide):
    project.write("hccdata.yaml", "max_failed_fraction: 0.9")
    Image.fromarray(stained(200, 200)).save(project.root / "b.png")
    rows = ["P1,a.tif,a.geojson,,", "P2,b.png,,tumor,", "P3,gone.svs,,,", "P4,a.tif,slides.csv,,"]
    assert listed(project, rows).failed == 3
    assert project.rows("select patient_id, source, left(message, 21) from failures order by all") == [
        ("P2", "b.png", "its pixel size is not"),
        ("P3", "gone.svs", "there is no such file"),
        ("P4", "slides.csv", "it is neither sound X"),
    ]
    before = project.rows("select * exclude (source, files) from slides")
    (project.root / "a.tif").rename(project.root / "renamed.tif")
    result = listed(project, ["P1,renamed.tif,a.geojson,,", 'P2,b.png,,Tumour,"0,5 µm"'])
    assert (result.computed, result.reused, result.failed) == (1, 1, 0)
    assert project.rows("select * exclude (source, files) from slides where patient_id = 'P1'") == before
    assert project.rows("select has_slides, has_images from patients") == [(True, False)] * 2
    assert {one.state for one in statuses(project.context())} == {"current"}
    write_geojson(project.root / "a.geojson", feature(slide[0], "Tumor"))
    assert next(statuses(project.context())).detail == "changed: slides or annotations"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["P1,a.tif,,stroma,"], 'row 2, column "tissue": "stroma" is no kind of tissue'),
        (["P1,a.tif,,,40"], 'column "microns_per_pixel": "40" is not within'),
        (["P1,a.tif,,,", "P2,,,tumor,"], 'row 3, column "slide": the cell is empty'),
        (["P1,a.tif,,tumor,", "P1,a.tif,,normal,"], "row 3: an earlier row describes this slide otherwise"),
        (["P1,a.tif,a.xml,,0.5", "P1,a.tif,b.xml,,0.25"], "row 3: an earlier row"),
    ],
)
def test_a_faulty_manifest_names_the_cell(project, rows, message):
    with pytest.raises(DataError, match=message):
        listed(project, rows)


def test_a_misnamed_column_is_not_passed_over(project):
    with pytest.raises(DataError, match=r'"MPP" is not read\. Call it "microns_per_pixel"'):
        listed(project, ["P1,a.tif,0.5"], header="patient_id,slide,MPP")


def test_thumbnails_show_the_rois_where_they_are(project, slide):
    listed(project, ["<b>P1,a.tif,a.geojson,,"], "area_mm2: 0.01, tumor: 1, non_tumor: 1")
    page = draw_thumbnails(project.context(), "main")
    assert "&lt;b&gt;P1, a.tif" in page.read_text()
    [file] = page.parent.glob("*.jpg")
    picture = np.array(Image.open(file))
    for (*_, x, y, side), channel in zip(project.rows(ROIS), (2, 1), strict=True):
        left_edge = picture[round((y + side / 2) * 12 / 7), round(x * 12 / 7) + 2]
        assert (left_edge.argmax(), left_edge[0] < 40) == (channel, True)


def test_a_folder_of_slides_becomes_a_cohort_that_runs(project):
    data = project.root / "data"
    for name in ("HCC_1_HE", "HCC_10_HE"):
        write_pyramid(data / f"{name}.tif", stained(600, 600, seed=len(name)))
    write_geojson(data / "HCC_1_HE.geojson", feature((0, 0, 600, 600), "Tumor"))
    write_geojson(data / "HCC_1_HE_cells.geojson", feature((0, 0, 9, 9), objectType="detection"))
    (data / "HCC_2").mkdir()
    Image.fromarray(stained(200, 200)).save(data / "HCC_2/non-tumor_roi3.png")
    Image.new("I;16", (200, 200)).save(data / "HCC_2/non-tumor_roi3_labels.png")
    Image.new("RGB", (200, 200), "grey").save(data / "preview.jpg")
    added = project.cli("add", "main", data)
    assert "No credible pixel size is recorded in non-tumor_roi3.png" in added.out
    assert "Nothing tells the tissue of HCC_10_HE.tif" in added.out
    assert (project.root / "manifests/main.slides.csv").read_text().replace("../data/", "").splitlines() == [
        "patient_id,slide,annotations,tissue,nuclei,microns_per_pixel",
        'HCC_10,HCC_10_HE.tif,,"",,""',
        'HCC_1,HCC_1_HE.tif,HCC_1_HE.geojson,"",HCC_1_HE_cells.geojson,""',
        'HCC_2,HCC_2/non-tumor_roi3.png,,non_tumor,HCC_2/non-tumor_roi3_labels.png,""',
    ]
    project.write("hccdata.yaml", "max_failed_fraction: 0.5")
    assert project.run()["slides"].computed == 2
    project.cli("add", "again", project.root / "manifests", data / "HCC_2")
    assert 'slides: ["manifests/main.slides.csv"]' in (project.root / "cohorts/again.yaml").read_text()


def test_what_scanners_add_to_a_folder_misleads_no_draft(project):
    data, scanned = project.root / "data", "P2 - 2021-03-04 12.33.10"
    names = "P1.svs", f"{scanned}.tif", "P3.ome.tif", "P4_tumor_adjacent.tif", "tumor_study/P5_normal.tif"
    for name in names:
        write_pyramid(data / "tumor_and_normal" / name, stained(300, 300))
    for name in ("P1.jpg", "P1_macro.jpg", "P1_label.png"):
        Image.fromarray(stained(64, 64)).save(data / "tumor_and_normal" / name)
    for name in ("P1.geojson", "P3.geojson.gz"):
        write_geojson(data / "tumor_and_normal" / name, feature((0, 0, 300, 300), "Tumor"))
    (data / "P6.isyntax").write_text("unreadable")
    assert "P6.isyntax: it is damaged, or a kind" in project.cli("add", "main", data).out
    manifest = (project.root / "manifests/main.slides.csv").read_text()
    assert manifest.replace("../data/tumor_and_normal/", "").replace('""', "").splitlines() == [
        "patient_id,slide,annotations,tissue",
        "P1,P1.svs,P1.geojson,",
        f"P2,{scanned}.tif,,",
        "P3,P3.ome.tif,P3.geojson.gz,",
        "P4,P4_tumor_adjacent.tif,,non_tumor",
        "P5,tumor_study/P5_normal.tif,,non_tumor",
    ]


@needs_data
def test_real_tissue_is_not_rejected(project):
    tiles = [path for path in DATA.glob("nuclei/*/*.png") if "labels" not in path.name]
    weakly_stained = DATA / "slides/TCGA-CR-7395-01A-01-TS1.svs"
    listed(
        project,
        [*(f"{path.stem},{path},,tumor,0.25" for path in tiles), f"CR,{weakly_stained},,tumor,0.5"],
        "",
    )
    assert project.one("select count(*) from rois where rejected is null") >= 15 + 8
    assert project.one("select count(*) from rois where rejected != 'little tissue'") == 0


def test_a_tissue_that_is_stated_to_be_unknown_draws_no_notice(project, slide):
    Image.fromarray(stained(200, 200)).save(project.root / "b.png")
    listed(project, ["P1,b.png,,Unknown,0.5", "P2,a.tif,,,"], "area_mm2: 0.01, tumor: 1")
    assert project.rows("select distinct tissue from rois") == [("unknown",)]
    assert project.rows("select patient_id, kind from notices") == [("P2", "unknown tissue")]


def test_a_rectangle_that_stops_the_sampling_of_a_large_area_is_noticed(project):
    write_pyramid(project.root / "a.tif", stained(1100, 1100), 1.0)
    drawn = feature((0, 0, 1100, 1100), "Tumor"), feature((100, 100, 200, 200), "Photo")
    write_geojson(project.root / "a.geojson", *drawn)
    listed(project, ["P1,a.tif,a.geojson,,"])
    assert "in place of 20 sampled tumor ROIs it has the 1" in project.one(
        "select message from notices where kind = 'own ROIs'"
    )
