"""The same place some weeks after it was mapped."""

from dataclasses import replace

import numpy as np

from solver.geometry import moved
from solver.lab.simulate.builder import Builder
from solver.lab.simulate.places.props import person
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.standing import Ground
from solver.lab.simulate.world import FIXED, World, placement

GONE_SHARE = 0.13
MOVED_SHARE = 0.2
SHIFT_M = 0.4  # standard deviations of a moved thing's shift and turn
TURN_DEG = 15.0
M2_PER_PERSON = 40.0
MOST_PEOPLE = 400


def changed(world: World, rng: np.random.Generator) -> World:
    rearranged = _rearranged(world, rng)
    ground = Ground(RayCaster(rearranged.unpainted()))
    crowd = Builder(rng)
    for _ in range(min(int(ground.area_m2 / M2_PER_PERSON) + 1, MOST_PEOPLE)):
        x, y, z = ground.pose(0, rng)[:3, 3]
        with crowd.at(x, y, crowd.between(0, 360), z=z):
            person(crowd)
    return rearranged.joined(crowd.world(world.points_per_m2))


def _rearranged(world: World, rng: np.random.Generator) -> World:
    triangles, stays = world.triangles.copy(), np.ones(len(world.items), dtype=bool)
    # An item's triangles follow each other.
    for item, first, count in zip(*np.unique(world.items, return_index=True, return_counts=True), strict=True):
        faces, fate = slice(first, first + count), rng.random()
        if item == FIXED or fate > GONE_SHARE + MOVED_SHARE:
            continue
        if fate < GONE_SHARE:
            stays[faces] = False
        else:
            centre = triangles[faces].mean(axis=(0, 1))
            dx, dy = rng.normal(0, SHIFT_M, 2)
            nudge = placement(dx, dy, 0, np.radians(rng.normal(0, TURN_DEG)))
            triangles[faces] = moved(nudge, triangles[faces] - centre) + centre
    return replace(world, triangles=triangles).only(stays)
