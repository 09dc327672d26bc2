"""The release, for the package's metadata, `solver --version` and `run.json`."""

__version__ = "0.1.0"
