"""Two ways to a map. Both draw fresh points from the triangles, never from a scan's."""

import numpy as np
from scipy.spatial.transform import Rotation

from solver.arrays import Floats
from solver.geometry import moved, rigid
from solver.lab.simulate.conditions import SimulationError, Surveyor
from solver.lab.simulate.lidar import sweep
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.standing import Ground
from solver.lab.simulate.world import World

MOST_POINTS = 200_000_000  # 4.8 GB in float64
PIECE_POINTS = 1 << 15  # the temporaries stay in the processor's cache


def sample_surfaces(world: World, rng: np.random.Generator) -> Floats:
    """A complete map of even density, (n, 3) in the map's frame."""
    expected = world.areas_m2 * world.points_per_m2
    if not 1 <= expected.sum() <= MOST_POINTS:
        raise SimulationError(
            f"{world.areas_m2.sum():.3g} m2 at {world.points_per_m2:g} points per m2 make {expected.sum():.3g} points; "
            f"a map has from 1 to {MOST_POINTS:,}: choose another density"
        )
    faces = np.arange(len(expected), dtype=np.int32).repeat(rng.poisson(expected))
    points = np.empty((len(faces), 3))
    for start in range(0, len(faces), PIECE_POINTS):
        piece = slice(start, start + PIECE_POINTS)
        points[piece] = world.in_map(world.points_on(faces[piece], rng))
    return points


def survey(world: World, surveyor: Surveyor, rng: np.random.Generator) -> Floats:
    """Merged sweeps, not thinned: dense near where they were taken, and with holes where nothing was seen."""
    caster = RayCaster(world)
    ground = Ground(caster)
    sweeps = []
    for _ in range(int(np.clip(ground.area_m2 / surveyor.m2_per_sweep, *surveyor.sweeps))):
        T_world_lidar = ground.pose(surveyor.lidar.height_m, rng)
        turn = Rotation.from_rotvec(rng.normal(0, surveyor.turn_deg, 3), degrees=True)
        error = rigid(turn.as_matrix(), rng.normal(0, surveyor.shift_m, 3))
        returns = sweep(caster, surveyor.lidar, T_world_lidar, surveyor.range_noise_m, rng)
        sweeps.append(moved(world.T_map_world @ T_world_lidar @ error, returns.points))
    return np.concatenate(sweeps)
