"""Small slides in real formats, and annotations for them."""

import io
import json
import struct

import numpy as np
import shapely
import tifffile
from PIL import Image

from hccdata.demo.slides import tissue


def stained(height, width, atypia=0.0, seed=0):
    """Tissue at 0.5 µm per pixel."""
    return tissue((height, width), atypia, np.random.default_rng(seed))


def write_pyramid(path, rgb, microns=0.5, levels=(1, 4), **options):
    """Without loss. `microns` is one size or that along x and y."""
    path.parent.mkdir(parents=True, exist_ok=True)
    resolution = tuple(10_000 / np.broadcast_to(microns, 2))
    with tifffile.TiffWriter(path) as tiff:
        for shrink in levels:
            level = np.array(Image.fromarray(rgb).reduce(shrink))
            tiff.write(
                level,
                tile=(128, 128),
                photometric="rgb",
                subfiletype=int(shrink > 1),
                resolution=resolution,
                resolutionunit="centimeter",
                metadata=None,
                **options,
            )
    return path


def write_scn(path, rgb, origin):
    """Leica's format, whose scanned area starts at the pixel `origin` of a larger plane. 0.5 µm per pixel."""
    height, width = rgb.shape[:2]
    size = f'sizeX="{width}" sizeY="{height}"'
    description = f"""<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="5000000" sizeY="5000000"><barcode>MQ==</barcode><image>
        <creationDate>2020-01-01</creationDate><device model="SCN400" version="1"/>
        <pixels {size}><dimension {size} r="0" ifd="0"/></pixels>
        <view sizeX="{500 * width}" sizeY="{500 * height}" offsetX="{500 * origin[0]}" offsetY="{500 * origin[1]}"/>
        <scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>
        <illuminationSettings><numericalAperture>0.4</numericalAperture><illuminationSource>brightfield</illuminationSource>
        </illuminationSettings></scanSettings></image></collection></scn>"""
    return write_pyramid(path, rgb, levels=[1], description=description)


def write_ndpi(path, rgb, centre_nm):
    """Hamamatsu's format: TIFF with 64-bit offsets, and one JPEG for a level. 0.5 µm per pixel."""
    height, width = rgb.shape[:2]
    Image.fromarray(rgb).save(jpeg := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    length = len(jpeg.getvalue())
    short, long, rational, signed, real = 3, 4, 5, 9, 11
    tags = [
        *[(256, long, width), (257, long, height), (259, short, 7), (273, long, 20), (278, long, height)],
        *[(279, long, length), (282, rational, 12), (283, rational, 12), (296, short, 3), (65420, long, 1)],
        *[
            (65421, real, 20),
            (65422, signed, centre_nm[0]),
            (65423, signed, centre_nm[1]),
            (65424, signed, 0),
        ],
    ]
    entries = b"".join(
        struct.pack("<HHI" + ("f" if kind == real else "i"), tag, kind, 1, value) for tag, kind, value in tags
    )
    header = struct.pack("<2sHQII", b"II", 42, 20 + length, 20_000, 1)
    path.write_bytes(
        header + jpeg.getvalue() + struct.pack("<H", len(tags)) + entries + bytes(8 + 4 * len(tags))
    )
    return path


def feature(shape, name=None, **properties):
    """`shape` is a geometry, or a rectangle's left, top, right and bottom."""
    geometry = shapely.box(*shape) if isinstance(shape, tuple) else shape
    named = {"classification": {"name": name}} if name else {}
    return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": named | properties}


def write_geojson(path, *features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
