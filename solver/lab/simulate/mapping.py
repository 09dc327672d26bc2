"""Two ways to a map. Both draw fresh points from the triangles, so a map shares nothing random with any scan."""

import numpy as np
from scipy.spatial.transform import Rotation

from solver.arrays import Floats
from solver.geometry import moved
from solver.lab.simulate.conditions import SimulationError
from solver.lab.simulate.lidar import SURVEYOR, sweep
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.standing import Ground
from solver.lab.simulate.world import World

MOST_POINTS = 200_000_000  # 4.8 GB in float64
PIECE_POINTS = 1 << 15  # the temporaries stay in the processor's cache
SURVEY_M2_PER_SWEEP = 20.0
SURVEY_SWEEPS = (10, 300)  # least and most
SURVEY_RANGE_NOISE_M = 0.025
SURVEY_SHIFT_M = 0.015  # each sweep's error of registration, which thickens the walls
SURVEY_TURN_DEG = 0.08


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


def survey(world: World, rng: np.random.Generator) -> Floats:
    """A map as SLAM leaves it: dense near the surveyor, thick-walled, and with holes where nothing was seen."""
    caster = RayCaster(world)
    ground = Ground(caster)
    sweeps = []
    for _ in range(int(np.clip(ground.area_m2 / SURVEY_M2_PER_SWEEP, *SURVEY_SWEEPS))):
        T_world_lidar = ground.pose(SURVEYOR.height_m, rng)
        error = np.eye(4)
        error[:3, :3] = Rotation.from_rotvec(rng.normal(0, SURVEY_TURN_DEG, 3), degrees=True).as_matrix()
        error[:3, 3] = rng.normal(0, SURVEY_SHIFT_M, 3)
        returns = sweep(caster, SURVEYOR, T_world_lidar, SURVEY_RANGE_NOISE_M, rng)
        sweeps.append(moved(world.T_map_world @ T_world_lidar @ error, returns))
    return np.concatenate(sweeps)
