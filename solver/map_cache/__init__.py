"""Keeps prepared maps on disk, so that a restart need not prepare them again."""

from solver.map_cache.folder import MapCache

__all__ = ["MapCache"]
