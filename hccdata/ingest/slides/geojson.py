"""GeoJSON as QuPath, StarDist and InstanSeg write it: in pixels from the corner of the scanned area."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from hccdata.errors import DataError
from hccdata.ingest.slides.outlines import Annotation, enclosed

Feature = dict[str, Any]
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
_DETECTIONS = ("cell", "detection", "tile")


def qupath_annotations(content: bytes) -> list[Annotation]:
    found = []

    def take(feature: Feature, kind: str) -> None:
        if not any(word in kind for word in _DETECTIONS):
            found.append(
                Annotation(_names(feature.get("properties") or {}), enclosed(shape(feature["geometry"])))
            )

    _visit(content, take)
    return found


def nucleus_outlines(content: bytes, is_wanted: Callable[[shapely.Geometry], bool]) -> list[shapely.Geometry]:
    """Detections and the nuclei of cells. In a file that has neither, annotations are taken for nuclei."""
    detected: list[shapely.Geometry] = []
    drawn: list[shapely.Geometry] = []
    kinds = set()

    def take(feature: Feature, kind: str) -> None:
        geometry = feature.get("nucleusGeometry") or ("cell" not in kind and feature["geometry"])
        is_detected = "cell" in kind or "detection" in kind
        kinds.add(is_detected)
        if geometry and "tile" not in kind and is_wanted(outline := shape(geometry)):
            (detected if is_detected else drawn).append(outline)

    _visit(content, take)
    return detected if True in kinds else drawn


def _visit(content: bytes, take: Callable[[Feature, str], None]) -> None:
    """Each feature is handed over as it is parsed and then dropped, since a slide has a million cells."""
    count = 0

    def parsed(mapping: Feature) -> Feature | None:
        nonlocal count
        if "geometry" not in mapping:
            return mapping
        if mapping["geometry"]:
            properties = mapping.get("properties") or {}
            # QuPath has written the kind in three ways: the oldest is an id such as "PathCellObject".
            kind = properties.get("objectType") or properties.get("object_type") or mapping.get("id")
            take(mapping, str(kind).lower())
        count += 1
        return None

    try:
        with np.errstate(invalid="raise"):
            rest = json.loads(content, object_hook=parsed)
        if not count and rest != [] and rest["features"]:
            raise KeyError
    except json.JSONDecodeError as error:
        raise DataError(f"line {error.lineno} is not JSON ({error.msg}). Export the file again.") from None
    except (*_MALFORMED, RecursionError, shapely.errors.ShapelyError):
        raise DataError(
            f"object {count + 1} is not a GeoJSON feature with a sound outline. In QuPath, use File > "
            "Export objects as GeoJSON."
        ) from None


def _names(properties: Feature) -> list[str]:
    given = properties.get("classification") or {}
    classes = given.get("names") or [given.get("name")] if isinstance(given, dict) else [given]
    return [str(name) for name in (": ".join(filter(None, classes)), properties.get("name")) if name]
