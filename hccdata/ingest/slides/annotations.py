"""Reads the areas that were drawn in QuPath, NDP.view, ASAP or Aperio ImageScope. Points and rulers are left out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np
import shapely
from shapely.affinity import affine_transform

from hccdata.errors import DataError, about
from hccdata.ingest.slides.geojson import qupath_annotations
from hccdata.ingest.slides.outlines import Annotation, content_of, enclosed
from hccdata.ingest.slides.slide import Slide

MOST_MEGABYTES = 100
_APERIO_OUTLINES, _APERIO_RECTANGLE, _APERIO_ELLIPSE = ("0", "Polygon"), ("1", "Rectangle"), ("2", "Ellipse")
_CIRCLE = shapely.Point(0, 0).buffer(1, quad_segs=32)


def read_annotations(path: Path, slide: Slide) -> list[Annotation]:
    """A file's content decides its format, not its name."""
    with about(path):
        content = content_of(path, MOST_MEGABYTES)
        if content.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith((b"{", b"[")):
            found = qupath_annotations(content)
        else:
            found = _from_xml(content, slide)
        return [one for one in found if not one.shape.is_empty]


class _WithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> None:
        # Entities are declared there, and could name other files or grow without bound.
        raise DataError("it has a DOCTYPE, which no annotation program writes. Export the file again.")


def _from_xml(content: bytes, slide: Slide) -> list[Annotation]:
    readers = {"ASAP_Annotations": _asap, "Annotations": _aperio, "annotations": _ndp_view}
    advice = "Give GeoJSON from QuPath, or the file that NDP.view, ASAP or ImageScope saves."
    parser = XMLParser(target=_WithoutDoctype())
    try:
        parser.feed(content.lstrip())
        root = parser.close()
        if root.tag not in readers:
            raise DataError(f"<{root.tag:.40}> starts no known kind of annotations. {advice}")
        return list(readers[root.tag](root, slide))
    except (ParseError, LookupError) as error:
        raise DataError(f"it is neither sound XML nor GeoJSON ({error}). {advice}") from None
    except ValueError:
        raise DataError(f"a coordinate is missing or is no number. {advice}") from None


def _asap(root: Element, slide: Slide) -> Iterator[Annotation]:
    """ASAP counts pixels from the corner of the file. A spline is taken as the polygon of its points."""
    for drawn in root.iter("Annotation"):
        if drawn.get("Type") in ("Polygon", "Rectangle", "Spline"):
            points = sorted(drawn.iter("Coordinate"), key=lambda point: _number(point.get("Order", "0")))
            group = drawn.get("PartOfGroup", "None")
            names = _names(None if group == "None" else group, drawn.get("Name"))
            yield Annotation(names, _polygon(_points(points) - slide.origin))


def _aperio(root: Element, slide: Slide) -> Iterator[Annotation]:
    """A negative region is a hole in those regions of its layer that it does not itself enclose."""
    for layer in root.iter("Annotation"):
        regions = [(region, _aperio_shape(region)) for region in layer.iter("Region")]
        holes = [shape for region, shape in regions if region.get("NegativeROA") == "1"]
        nearby = shapely.STRtree(holes)
        for region, shape in regions:
            if region.get("NegativeROA") != "1":
                cut = [holes[index] for index in nearby.query(shape) if not holes[index].contains(shape)]
                names = _names(
                    region.get("Text"), *_attributes(region), layer.get("Name"), *_attributes(layer)
                )
                yield Annotation(names, shape.difference(shapely.union_all(cut)) if cut else shape)


def _aperio_shape(region: Element) -> shapely.Geometry:
    kind, points = region.get("Type", "0"), _points(region.iterfind("Vertices/*"))
    if len(points) == 2 and kind in _APERIO_ELLIPSE:
        return _ellipse(points.mean(axis=0), np.ptp(points, axis=0) / 2)
    if len(points) == 2 and kind in _APERIO_RECTANGLE:
        return enclosed(shapely.box(*points.ravel()))
    is_area = kind in (*_APERIO_OUTLINES, *_APERIO_RECTANGLE, *_APERIO_ELLIPSE)
    return _polygon(points) if is_area else shapely.Polygon()


def _attributes(element: Element) -> list[str | None]:
    return [one.get(key) for one in element.iterfind("Attributes/Attribute") for key in ("Value", "Name")]


def _ndp_view(root: Element, slide: Slide) -> Iterator[Annotation]:
    """NDP.view counts nanometres from the centre of the glass, and the slide records where its own centre lies."""
    offsets = [slide.properties.get(f"hamamatsu.{axis}OffsetFromSlideCentre") for axis in "XY"]
    if None in offsets:
        raise DataError(
            "NDP.view's positions hold only on the NDPI file that they were drawn on, and this slide does not "
            "say where it lay on the glass. List the NDPI file."
        )
    nanometres = 1000 * slide.microns_per_pixel

    def pixels(points: Iterable[Element]) -> np.ndarray:
        found = np.reshape([[_number(point.findtext(axis)) for axis in "xy"] for point in points], (-1, 2))
        return (found - np.array(offsets, float)) / nanometres + np.divide(slide.size, 2)

    for state in root.iter("ndpviewstate"):
        names = _names(state.findtext("title"), state.findtext("details"))
        for drawn in state.iter("annotation"):
            if drawn.get("type") == "circle":
                radii = _number(drawn.findtext("radius")) / nanometres
                yield Annotation(names, _ellipse(pixels([drawn])[0], radii))
            elif drawn.get("type") == "freehand" and drawn.findtext("closed") != "0":
                yield Annotation(names, _polygon(pixels(drawn.iter("point"))))


def _names(*given: str | None) -> list[str]:
    return [name.strip() for name in given if name and name.strip()]


def _number(text: str | None) -> float:
    """Under some regional settings these programs write a decimal comma."""
    return float((text or "").replace(",", "."))


def _points(elements: Iterable[Element]) -> np.ndarray:
    return np.reshape([[_number(element.get(axis)) for axis in "XY"] for element in elements], (-1, 2))


def _polygon(points: np.ndarray) -> shapely.Geometry:
    if not np.isfinite(points).all():
        raise ValueError
    return enclosed(shapely.Polygon(points if len(points) > 2 else None))


def _ellipse(centre: np.ndarray, radii: np.ndarray) -> shapely.Geometry:
    return enclosed(affine_transform(_CIRCLE, [radii[0], 0, 0, radii[1], *centre]))
