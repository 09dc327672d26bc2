"""Point-cloud files: every format in, in pieces, and the common ones out."""

from io_schema.clouds.cloud import CLOUD_SUFFIXES, Cloud, open_cloud, read_cloud
from io_schema.clouds.source import MAX_POINTS, MAX_SCAN_POINTS
from io_schema.clouds.sweep import read_sweep
from io_schema.clouds.writers import WRITABLE_SUFFIXES, narrowed, write_cloud

__all__ = [
    "CLOUD_SUFFIXES",
    "MAX_POINTS",
    "MAX_SCAN_POINTS",
    "WRITABLE_SUFFIXES",
    "Cloud",
    "narrowed",
    "open_cloud",
    "read_cloud",
    "read_sweep",
    "write_cloud",
]
