import numpy as np
import pytest
from PIL import Image

from hccdata.errors import DataError
from hccdata.imaging.box import Box
from hccdata.ingest.slides import slide as slide_module
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.slide import open_slide
from tests.ingest.slide_files import stained, write_ndpi, write_pyramid, write_scn
from tests.support import DATA, needs_data

RGB = stained(300, 400)


def read(path, box, microns, listed=None):
    with open_slide(path, listed) as slide:
        return slide.read(box or slide.whole, microns)


def test_a_box_on_the_scans_pixels_is_read_exactly(tmp_path):
    path = write_pyramid(tmp_path / "a.tif", RGB, 0.499)
    assert np.array_equal(read(path, Box(*np.multiply((7, 13, 150, 90), 0.499)), 0.499), RGB[13:103, 7:157])


@pytest.mark.parametrize("scanned", [0.23, 0.5, (0.3, 0.45), 1.0])
@pytest.mark.parametrize("wanted", [0.25, 2.0])
def test_a_spot_lies_at_the_same_microns_whatever_the_scan(tmp_path, scanned, wanted):
    across, down = np.broadcast_to(scanned, 2)
    y, x = np.indices((round(120 / down), round(160 / across))) + 0.5
    darkness = np.exp(-((x * across - 70) ** 2 + (y * down - 55) ** 2) / 72)
    rgb = np.dstack([(255 - 250 * darkness).round().astype(np.uint8)] * 3)
    found = 255.0 - read(write_pyramid(tmp_path / "a.tif", rgb, scanned), Box(30, 20, 80, 70), wanted)[..., 0]
    assert found.shape == (70 / wanted, 80 / wanted)
    centre = ((np.indices(found.shape) + 0.5) * found).sum(axis=(1, 2)) / found.sum() * wanted
    assert centre == pytest.approx((35, 40), abs=wanted / 3)


def test_a_large_box_is_read_in_parts(tmp_path, monkeypatch):
    path = write_pyramid(tmp_path / "flat.tif", RGB, levels=[1])
    whole = read(path, None, 2)
    monkeypatch.setattr(slide_module, "PART_PIXELS", 128)
    with open_slide(path) as slide:
        sizes, read_region = [], slide._reader.read_region
        slide._reader.read_region = lambda *place: sizes.append(place[2]) or read_region(*place)
        assert np.abs(slide.read(slide.whole, 2) - whole.astype(int)).mean() < 0.5
    assert len(sizes) == 12
    assert np.max(sizes) == 128


def test_positions_count_from_the_scanned_area(tmp_path):
    path = write_scn(tmp_path / "a.scn", RGB, origin=(2000, 3000))
    with open_slide(path) as slide:
        assert (slide.vendor, slide.origin, slide.whole) == ("leica", (2000, 3000), Box(0, 0, 200, 150))
        assert np.array_equal(slide.read(Box(10, 20, 50, 50), 0.5), RGB[40:140, 20:120])


def test_ndpi_is_read(tmp_path):
    assert np.abs(read(write_ndpi(tmp_path / "a.ndpi", RGB, (0, 0)), None, 0.5) - RGB.astype(int)).mean() < 3


def test_transparent_pixels_are_white(tmp_path):
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    rgba[:, :100] = 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    found = read(tmp_path / "a.png", None, 0.5, listed=0.5)
    assert (found[:, :100] == 255).all()
    assert np.array_equal(found[:, 100:], RGB[:, 100:])


@pytest.mark.parametrize(
    ("dpi", "found"), [(None, "not recorded"), (72, "352.8 µm"), (25_400_000, "0.001 µm")]
)
def test_an_incredible_pixel_size_is_refused_until_one_is_listed(tmp_path, dpi, found):
    Image.fromarray(RGB).save(path := tmp_path / "a.tif", **({"dpi": (dpi, dpi)} if dpi else {}))
    with pytest.raises(DataError, match=rf"a\.tif: its pixel size is {found}.*microns_per_pixel"):
        read(path, None, 1)
    assert read(path, None, 1, listed=0.25).shape == (75, 100, 3)


def test_a_plain_pictures_own_pixel_size_is_used(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", dpi=(50_800, 50_800))
    assert read(tmp_path / "a.png", None, 1).shape == (150, 200, 3)


def test_files_that_cannot_be_slides_say_why(tmp_path, monkeypatch):
    for name in ("text.svs", "text.png"):
        (tmp_path / name).write_text("not a slide")
    Image.fromarray(RGB[..., 0]).save(tmp_path / "grey.png")
    Image.fromarray(stained(400, 400)).save(tmp_path / "large.jpg")
    whole = write_pyramid(tmp_path / "cut.tif", RGB, levels=[1]).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    monkeypatch.setattr(slide_module, "MOST_PLAIN_PIXELS", 150_000)
    for name, why in {
        "text.svs": "cannot read",
        "text.png": "neither",
        "grey.png": "grey",
        "large.jpg": "tiled",
        "cut.tif": "damaged",
    }.items():
        with pytest.raises(DataError, match=f"{name}: .*{why}"):
            read(tmp_path / name, None, 1, listed=0.5)


def test_a_slide_of_several_files_has_them_all(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/Data0000.dat").touch()
    (tmp_path / "b.vms").write_text(
        "[Virtual Microscope Specimen]\nImageFile(0,1)=b 1.jpg\nMapFile=map.jpg\n"
    )
    names = [[file.name for file in SlideFiles().of(tmp_path / name)] for name in ("a.mrxs", "b.vms")]
    assert names == [["a.mrxs", "Data0000.dat"], ["b.vms", "b 1.jpg", "map.jpg"]]
    with pytest.raises(DataError, match="holds 0 DICOM slides"):
        SlideFiles().of(tmp_path / "a")


@needs_data
def test_a_dicom_slide_is_its_folder_or_any_of_its_files():
    folder = DATA / "slides/dicom-synthetic"
    files = SlideFiles().of(folder)
    assert files == SlideFiles().of(folder / "boxes_1.dcm") == sorted(folder.iterdir())
    with open_slide(files[0]) as slide:
        assert (slide.vendor, *slide.microns_per_pixel) == ("dicom", 0.499, 0.499)


def test_the_overview_in_a_format_that_openslide_lacks_is_not_taken_for_the_slide(tmp_path):
    Image.fromarray(stained(64, 64)).save(tmp_path / "a.vsi", "TIFF")
    with pytest.raises(DataError, match="OpenSlide cannot read"), open_slide(tmp_path / "a.vsi", 0.25):
        pass
