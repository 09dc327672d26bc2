"""Mirrors on a place's walls. They are not in its map, which shows the wall behind them."""

import numpy as np

from solver.arrays import Floats
from solver.geometry import UP
from solver.lab.simulate.builder import PAINT_LIFT_M, STEEL, Builder
from solver.lab.simulate.conditions import SimulationError
from solver.lab.simulate.rays import MISS, RayCaster
from solver.lab.simulate.standing import Ground
from solver.lab.simulate.world import Role, World, unit

HALF_WIDTH_M, HALF_HEIGHT_M = 1.5, 1.0
MIDDLE_HEIGHT_M = 1.3
M2_PER_MIRROR = 300.0  # of ground
MOST_MIRRORS = 20
WALLS_TRIED = 40  # for each mirror
STEEPEST_NORMAL = 0.2  # the z of a wall's normal


def with_mirrors(world: World, rng: np.random.Generator) -> World:
    caster = RayCaster(world.unpainted())
    ground, mirrors = Ground(caster), Builder(rng)
    for _ in range(min(int(ground.area_m2 / M2_PER_MIRROR) + 1, MOST_MIRRORS)):
        eyes = np.array([ground.pose(MIDDLE_HEIGHT_M, rng) for _ in range(WALLS_TRIED)])
        mirrors.sheet(_on_widest_wall(caster, eyes[:, :3, 3], eyes[:, :3, 0]), STEEL, Role.MIRROR)
    return world.joined(mirrors.world(world.points_per_m2))


def _on_widest_wall(caster: RayCaster, eyes: Floats, looks: Floats) -> Floats:
    """A mirror's (3, 3, 3) grid of points where one of the looks ends: the one with the most wall behind it."""
    hits = caster.cast(eyes, looks)
    normals = caster.normals[hits.faces]
    on_wall = (hits.faces != MISS) & (np.abs(normals[:, 2]) < STEEPEST_NORMAL)
    if not on_wall.any():
        raise SimulationError("found no wall to hang a mirror on")
    outward = (-normals * np.sign((normals * looks).sum(axis=1, keepdims=True)))[on_wall, None, None]
    middles = (eyes[on_wall] + hits.distances[on_wall, None] * looks[on_wall])[:, None, None]
    along = unit(np.cross(UP, outward))
    sideways, upward = np.mgrid[-1:2, -1:2][..., None]
    grids = middles + PAINT_LIFT_M * outward
    grids = grids + HALF_WIDTH_M * sideways * along + HALF_HEIGHT_M * upward * np.cross(outward, along)
    backed = caster.cast(grids, -outward).distances < 2 * PAINT_LIFT_M
    return np.asarray(grids[backed.sum(axis=(1, 2)).argmax()])
