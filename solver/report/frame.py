"""What every page has: the map from above, its scripts, and its data packed into its template."""

import base64
import gzip
import secrets
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import jinja2
import orjson

from io_schema.clouds import Cloud
from solver.arrays import Floats
from solver.report.pictures import backdrop
from solver.report.view import MapSample

MAX_PAGE_BYTES = 7_800_000  # the promise is 8 MB; the rest is for the sentences that the close-ups add
MAX_MAP_POINTS = 4_000_000  # drawn and searched; spaces a warehouse's points about 0.15 m apart
MIN_MAP_POINTS = 200_000
BYTES_PER_MAP_POINT = 110  # the peak, while the sample is indexed and drawn
PAGE_WORK_BYTES = 50_000_000  # for the images and the copies of the page
OVERVIEW_PIXELS = 1_500_000


def sample_map(cloud: Cloud, up: Floats, spare_memory_bytes: int) -> MapSample:
    affordable = (spare_memory_bytes - PAGE_WORK_BYTES) // BYTES_PER_MAP_POINT
    return MapSample(cloud, cloud.count, up, min(max(affordable, MIN_MAP_POINTS), MAX_MAP_POINTS))


def page_of(name: str, sample: MapSample, scene: Mapping[str, Any], **context: Any) -> Callable[..., bytes]:
    """Renders the named template with `context`, and whatever more it is called with. `scene` is for its script."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("solver.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    overview = backdrop(sample.within(*sample.box), sample.view, sample.spacing_m, OVERVIEW_PIXELS)
    context |= {
        "plotly": _packed((files("plotly") / "package_data" / "plotly.min.js").read_bytes()),
        "scene": pack({"backdrop": overview, "turned": not sample.view.keeps_axes, **scene}),
        "nonce": secrets.token_hex(16),
    }
    template = environment.get_template(name)
    return lambda **more: template.render(context | more).encode()


def pack(content: object) -> str:
    """JSON, compressed, and made of characters that mean nothing to HTML. The page's script unpacks it."""
    return _packed(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
