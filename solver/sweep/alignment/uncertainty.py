"""The covariance of a polished pose."""

import math

import numpy as np

from solver.arrays import Floats
from solver.geometry import skew
from solver.sweep.alignment.matching import Matches, Noise, residual_m
from solver.sweep.alignment.steps import weight_of
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import cross, plus, position, rotated, row
from solver.sweep.maps.patches import Surface
from solver.sweep.scans.levelled import LevelledScan

_SECTORS = 16
# Factors on the variance, fitted so that about 95% of true poses lie inside the 95% ellipsoid.
_INFLATION, _DEGENERATE_INFLATION = 1.2, 5.0  # returns on one patch or face share its error
_DISCORD = 3.0  # the step has already absorbed much of the sectors' disagreement
# A map's noise averages out less the larger a share of a voxel it is: what is left shifts whole surfaces.
_SHARED_PER_VOXEL, _MOST_SHARED = 5.5, 0.4  # shares of that noise
_SHARED_BY_AXIS = np.repeat([1.0, 0.5], 3)  # such shifts turn the pose less than they move it


def sector_pulls(surface: Surface, points: Floats, T: Floats, matches: Matches, noise: Noise) -> Floats:
    """(sectors, 6): how hard the returns in each part of the view still pull on the pose."""
    pulls = np.zeros((_SECTORS, 6))
    _add_pulls(surface, points, T, matches, noise, pulls)
    return pulls


def covariance_of(
    surface: Surface, scan: LevelledScan, T: Floats, hessian: Floats, pulls: Floats, scale: Floats, degenerate: bool
) -> Floats:
    """Of the base: from the returns' noise, from the disagreement between sectors, and from the map's roughness.

    `scale` turns a step into metres. `degenerate` says that some direction hangs on a few small things.
    """
    information, directions = np.linalg.eigh(hessian / np.outer(scale, scale))
    from_noise = directions / np.maximum(information, scan.reach_m**-2) @ directions.T
    shifts = (pulls - pulls.mean(axis=0)) / scale @ from_noise
    of_step = (_DEGENERATE_INFLATION if degenerate else _INFLATION) * from_noise + _DISCORD * shifts.T @ shifts
    shared = min(_SHARED_PER_VOXEL * surface.noise_m / surface.voxels.voxel_m, _MOST_SHARED)
    of_step += np.diag(shared * surface.noise_m * _SHARED_BY_AXIS) ** 2
    to_base = np.diag(1 / scale)
    to_base[:3, 3:] = -skew(T[:3, :3] @ scan.T_level_base[:3, 3]) / scale[3]
    covariance: Floats = to_base @ of_step @ to_base.T
    return (covariance + covariance.T) / 2


@kernel
def _add_pulls(surface: Surface, points: Floats, T: Floats, matches: Matches, noise: Noise, pulls: Floats) -> None:
    for i in range(len(points)):
        if matches.thickness_m[i] < math.inf:
            beam, normal = rotated(T, row(points, i)), row(matches.normal, i)
            residual = residual_m(matches, i, plus(beam, position(T)))
            pull = residual * weight_of(surface, noise, matches.thickness_m[i], normal, beam, residual)[0]
            x, y, z = row(points, i)
            sector = (x > 0) | (y > 0) << 1 | (abs(x) > abs(y)) << 2 | (z > 0) << 3
            for axis, jacobian in enumerate(normal + cross(beam, normal)):
                pulls[sector, axis] += pull * jacobian
