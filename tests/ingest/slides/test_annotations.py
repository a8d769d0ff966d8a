import gzip
import json
import math
import zipfile
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

from hccdata.errors import DataError
from hccdata.imaging.box import Box
from hccdata.ingest.slides import annotations
from hccdata.ingest.slides.annotations import read_annotations
from hccdata.ingest.slides.areas import areas_of
from hccdata.ingest.slides.slide import open_slide
from hccdata.ingest.slides.tissue_names import meaning_of
from hccdata.workspace.slides import AnnotationNames, SlideSources
from tests.ingest.slide_files import feature, stained, write_geojson, write_ndpi, write_scn
from tests.support import DATA, needs_data

SQUARE = [(20, 40), (120, 40), (120, 100), (20, 100)]
# A slide of 10 x 10 mm at 1 µm per pixel.
LARGE = SimpleNamespace(
    whole=Box(0, 0, 10_000, 10_000), microns_per_pixel=np.ones(2), origin=(0, 0), properties={}
)


def written(folder, text):
    (folder / "a.xml").write_text(text)
    return folder / "a.xml"


def asap(points, kind="Polygon"):
    listed = "".join(f'<Coordinate Order="{order}" X="{x}" Y="{y}"/>' for order, (x, y) in enumerate(points))
    return (
        f'<ASAP_Annotations><Annotations><Annotation Name="Annotation 0" Type="{kind}" PartOfGroup="tumor">'
        f"<Coordinates>{listed}</Coordinates></Annotation></Annotations></ASAP_Annotations>"
    )


def aperio(*regions):
    listed = "".join(
        f'<Region Type="{kind}" NegativeROA="{negative}" Text=""><Vertices>'
        + "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        + "</Vertices></Region>"
        for kind, negative, points in regions
    )
    return f'<Annotations><Annotation Name="HCC"><Regions>{listed}</Regions></Annotation></Annotations>'


def test_qupath_counts_from_the_bounds_and_asap_from_the_file(tmp_path):
    drawn = write_geojson(tmp_path / "a.geojson", feature(shapely.Polygon(SQUARE), "Tumor"))
    moved = written(tmp_path, asap([(f"{x + 2000},0", y + 3000) for x, y in SQUARE]))
    with open_slide(write_scn(tmp_path / "a.scn", stained(200, 200), (2000, 3000))) as slide:
        assert [read_annotations(path, slide)[0].shape.bounds for path in (drawn, moved)] == [
            (20, 40, 120, 100)
        ] * 2


def test_ndp_view_counts_nanometres_from_the_centre_of_the_glass(tmp_path):
    # The scan's centre, pixel (200, 150), lies 4 mm right of the glass's and 1 mm above it.
    corners = [
        (3_910_000, -1_055_000),
        (3_960_000, -1_055_000),
        (3_960_000, -1_025_000),
        (3_910_000, -1_025_000),
    ]
    points = "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in corners)
    path = written(
        tmp_path,
        f"""<annotations><ndpviewstate><title>tumor</title><x>0</x><y>0</y>
        <annotation type="freehand"><closed>1</closed><pointlist>{points}</pointlist></annotation></ndpviewstate>
        <ndpviewstate><annotation type="circle"><x>4000000</x><y>-1000000</y><radius>5000</radius></annotation>
        </ndpviewstate><ndpviewstate><annotation type="pin"><x>1</x><y>1</y></annotation></ndpviewstate></annotations>""",
    )
    with open_slide(write_ndpi(tmp_path / "a.ndpi", stained(300, 400), (4_000_000, -1_000_000))) as slide:
        found = [(one.names, one.shape.bounds) for one in read_annotations(path, slide)]
    assert found == [(["tumor"], (20, 40, 120, 100)), ([], (190, 140, 210, 160))]
    with pytest.raises(DataError, match="List the NDPI file"):
        read_annotations(path, LARGE)


def test_aperio_has_negative_regions_ellipses_and_rulers(tmp_path):
    hole, island = (
        list(shapely.box(*corners).exterior.coords) for corners in ((30, 50, 60, 90), (40, 60, 50, 70))
    )
    text = aperio(
        (0, 0, SQUARE), (0, 1, hole), (0, 0, island), (2, 0, [(200, 0), (240, 20)]), (4, 0, SQUARE[:2])
    )
    areas = [one.shape.area for one in read_annotations(written(tmp_path, text), LARGE)]
    assert areas == pytest.approx([6000 - 1200, 100, math.pi * 20 * 10], rel=1e-3)


def test_geojson_keeps_holes_and_mends_crossings_in_every_form(tmp_path):
    ring = shapely.box(0, 0, 100, 100) - shapely.box(10, 10, 30, 30)
    features = [
        feature(ring) | {"properties": {"classification": {"names": ["Tumor", "Positive"]}, "name": "first"}},
        feature(shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])),
        feature(shapely.LineString(SQUARE)),
        feature((0, 0, 5, 5), objectType="cell"),
    ]
    content = json.dumps(features).encode()
    (tmp_path / "bom.json").write_bytes(b"\xef\xbb\xbf" + content)
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.geojson", content)
    write_geojson(tmp_path / "a.geojson", *features)
    for path in tmp_path.iterdir():
        found = [(one.names, one.shape.area) for one in read_annotations(path, LARGE)]
        assert found == [(["Tumor: Positive", "first"], 9600), ([], 50)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "DOCTYPE"),
        ("<Annotations><Annotation>", "neither sound XML"),
        ("", "neither sound XML"),
        ("<html/>", "no known kind"),
        (asap([(0, 0), (1, "x"), (2, 5)]), "no number"),
        (asap([(0, 0), (1, "nan"), (2, 5)]), "no number"),
        ('{"features": [', "line 1 is not JSON"),
        ('{"name": 1}', "not a GeoJSON feature"),
        ('[{"geometry": {"type": "Polygon", "coordinates": [[[0, 0], [1]]]}}]', "object 1"),
        ('[{"geometry": {"type": "Polygon", "coordinates": [[[0,0],[1,NaN],[2,5],[0,0]]]}}]', "object 1"),
        pytest.param("[" * 100_000, "not a GeoJSON feature", id="nested"),
        pytest.param(" " * 1_000_001, "over the limit of 1 MB", id="large"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, monkeypatch, text, why):
    monkeypatch.setattr(annotations, "MOST_MEGABYTES", 1)
    with pytest.raises(DataError, match=rf"a\.xml: .*{why}"):
        read_annotations(written(tmp_path, text), LARGE)


@pytest.mark.parametrize(
    ("names", "meaning"),
    [
        ("Tumor|TUMOUR 2|hcc_1|T|T1|liver tumor|malignant|Tumor: Positive", "tumor"),
        (
            "non-tumor|NonTumour|non_HCC|N|NT|Normal liver|peritumoral|tumor-free|background liver|benign",
            "non_tumor",
        ),
        ("Non-necrotic tumor|HCC with capsule|tumor and stroma|intratumoral|ViableTumor", "tumor"),
        ("juxta-tumoral|distant from tumor|around the tumor|liver without HCC|NormalLiver", "non_tumor"),
        ("Necrosis|tumor necrosis|Ignore*|tissue fold|Stroma|tumor capsule|area with necrosis", "excluded"),
        ("Annotation 0|UT|7a|margin|abnormal|liver mass|Liver nodule 2", None),
    ],
)
def test_usual_names_are_understood(names, meaning):
    assert {meaning_of([name], AnnotationNames()) for name in names.split("|")} == {meaning}


def test_listed_names_come_before_the_usual_words():
    listed = AnnotationNames(tumor=["[U]T *", "stroma"], excluded="tumor bed")
    assert [meaning_of([name], listed) for name in ("[u]t 3", "Stroma", "Tumor bed", "ut 3")] == [
        *("tumor", "tumor", "excluded", None)
    ]


def areas(folder, *features, tissue=None):
    return areas_of(LARGE, [(write_geojson(folder / "a.geojson", *features), tissue)], SlideSources())


def sizes_mm2(found):
    return {tissue: area.area / 1e6 for tissue, area in found.of_tissue.items()}


def test_overlapping_areas_are_told_apart(tmp_path):
    found = areas(
        tmp_path,
        feature((0, 0, 8000, 8000), "liver"),
        feature((1000, 1000, 5000, 5000), "tumor"),
        feature((1000, 1000, 2000, 3000), "normal"),
        feature((4000, 4000, 6000, 5000), "necrosis"),
        feature((8000, 0, 10_000, 2000), "margin"),
        tissue="tumor",
    )
    assert sizes_mm2(found) == {"tumor": 16 - 2 - 1, "non_tumor": 64 - 16 + 2 - 1}
    assert found.unused == ["margin"]


def test_the_manifests_tissue_names_what_has_no_meaning(tmp_path):
    unnamed = feature((0, 0, 2000, 2000), "UT")
    assert sizes_mm2(areas(tmp_path, unnamed, tissue="non_tumor")) == {"non_tumor": 4}
    assert sizes_mm2(areas(tmp_path, feature((0, 0, 2000, 2000), "fold"), tissue="tumor")) == {"tumor": 96}
    with pytest.raises(DataError, match=r"a\.geojson: no area is named .* only UT\. List the names"):
        areas(tmp_path, unnamed)
    with pytest.raises(DataError, match="outside the slide"):
        areas(tmp_path, feature((9000, 0, 20_000, 2000), "tumor"))


def test_small_rectangles_are_the_users_rois(tmp_path):
    found = areas(
        tmp_path,
        feature((0, 0, 5000, 5000), "tumor"),
        feature((100, 100, 612, 612)),
        feature((6000, 0, 6500, 400), "normal"),
        feature((1000, 1000, 1100, 1100)) | {"properties": {"name": "ROI_7"}},
        feature((7000, 7000, 7500, 7500)),
    )
    assert found.given == [
        ("tumor", Box(100, 100, 512, 512)),
        ("non_tumor", Box(6000, 0, 500, 400)),
        ("tumor", Box(1000, 1000, 100, 100)),
    ]
    assert found.unused == ["rectangles outside every area"]


@needs_data
def test_real_files_of_each_program():
    folder = DATA / "annotations"
    offsets = {f"hamamatsu.{axis}OffsetFromSlideCentre": "0" for axis in "XY"}
    slide = SimpleNamespace(**vars(LARGE) | {"properties": offsets, "size": (0, 0)})
    counts = {
        "qupath/qupath05.geojson": 3,
        "asap/CMU-1_classification.xml": 4,
        "ndpa/1_PD43850x_Tg_Ab.ndpi.ndpa": 10,
    }
    assert {name: len(read_annotations(folder / name, slide)) for name in counts} == counts
    [path] = (folder / "aperio").iterdir()
    as_imagescope_says = sum(float(region.get("Area")) for region in ElementTree.parse(path).iter("Region"))
    assert sum(one.shape.area for one in read_annotations(path, slide)) == pytest.approx(
        as_imagescope_says, rel=0.005
    )


def test_an_exported_roi_of_unknown_tissue_can_be_listed_again(tmp_path):
    found = areas(tmp_path, feature((0, 0, 1000, 1000), "ROI 1"), tissue="unknown")
    assert [tissue for tissue, _ in found.given] == ["unknown"]
