"""The units of a LAS file's coordinates, from its coordinate system as WKT or as GeoTIFF keys."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from io_schema.clouds.source import MAX_HEADER_BYTES, FormatError

WKT_RECORD, GEOTIFF_RECORD, PROJECTION_USER = 2112, 34735, b"LASF_Projection"
EXTENDED_HEADER = struct.Struct("<2x16sHQ32x")  # user, record, length
MAX_EXTENDED_RECORDS = 1000
# GeoTIFF's keys, and its codes.
MODEL_KEY, PROJECTED_KEY, LINEAR_UNIT_KEY, VERTICAL_KEY, VERTICAL_UNIT_KEY = 1024, 3072, 3076, 4096, 4099
GEOGRAPHIC_MODEL = 2
DEGREES = 0.0  # in place of a unit's length

Units = tuple[float | None, float | None]  # metres in a horizontal and in a vertical unit, where that is stated


def metres_per_unit(path: Path, header: Any) -> tuple[float, float, float]:
    """For x, y and z. A file that states no unit is in metres, and heights are in the unit of x and y by default."""
    records = {vlr.record_id: vlr.record_data_bytes() for vlr in header.vlrs.get_by_id(PROJECTION_USER.decode())}
    records |= dict(_extended_records(path, header))
    wkt = records.get(WKT_RECORD, b"").decode(errors="replace").strip("\0 \n'")
    if wkt and (header.global_encoding.wkt or GEOTIFF_RECORD not in records):
        across, up = _of_wkt(wkt)
    else:
        across, up = _of_keys(records.get(GEOTIFF_RECORD, b""))
    if across == DEGREES and max(map(abs, [*header.mins[:2], *header.maxs[:2]])) <= 360:  # else the label is stale
        raise FormatError("its coordinates are longitude and latitude in degrees; project them, for example to UTM")
    return across or 1.0, across or 1.0, up or across or 1.0


def _extended_records(path: Path, header: Any) -> Iterator[tuple[int, bytes]]:
    """Those that follow the points. laspy would read them all, and a waveform's may be gigabytes."""
    position, size = header.start_of_first_evlr, path.stat().st_size
    with path.open("rb") as file:
        for _ in range(min(header.number_of_evlrs, MAX_EXTENDED_RECORDS)):
            if position + EXTENDED_HEADER.size > size:
                raise FormatError("the file is cut short: the records after its points are missing")
            file.seek(position)
            user, record, length = EXTENDED_HEADER.unpack(file.read(EXTENDED_HEADER.size))
            if user.rstrip(b"\0") == PROJECTION_USER:
                yield record, file.read(min(length, MAX_HEADER_BYTES))
            position += EXTENDED_HEADER.size + length


def _of_wkt(wkt: str) -> Units:
    units = _of_system(wkt)
    if units == (None, None) and re.search(r"(?i)foot|feet", wkt):
        raise FormatError("its coordinate system names feet but cannot be read; convert the file to metres")
    return units


def _of_keys(directory: bytes) -> Units:
    entries = struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8])
    keys = {key: value for key, elsewhere, _, value in entries if not elsewhere}
    if keys.get(MODEL_KEY) == GEOGRAPHIC_MODEL and PROJECTED_KEY not in keys:
        return DEGREES, None
    across = _of_unit(keys.get(LINEAR_UNIT_KEY)) or _of_system(keys.get(PROJECTED_KEY))[0]
    return across, _of_unit(keys.get(VERTICAL_UNIT_KEY)) or _of_system(keys.get(VERTICAL_KEY))[1]


def _of_unit(code: int | None) -> float | None:
    if not code:
        return None
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)


def _of_system(wkt_or_code: str | int | None) -> Units:
    if not wkt_or_code:
        return None, None
    import pyproj

    try:
        system = pyproj.CRS(wkt_or_code)
    except pyproj.exceptions.CRSError:
        return None, None
    lengths = {axis.direction == "up": axis.unit_conversion_factor for axis in system.axis_info}
    return DEGREES if system.is_geographic else lengths.get(False), lengths.get(True)
