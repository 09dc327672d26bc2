"""The two methods that `sweep` is measured against, in plain NumPy, SciPy and Open3D."""

from solver.reference.bands import Bands, Variant
from solver.reference.baseline import Baseline

__all__ = ["Bands", "Baseline", "Variant"]
