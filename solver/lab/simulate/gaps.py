"""What a map may lack."""

import numpy as np
from scipy.spatial import KDTree

from solver.arrays import Floats
from solver.geometry import inverse, moved
from solver.lab.simulate.world import FIXED, Role, World

GAP_SHARE = 0.45  # of the map's points, that lie beyond the edge of a gap
BAND_M = (0.3, 2.2)  # above the ground: what is left of a map that was cropped for a ground robot's planner
LOST_SHARE = 0.3  # of the planes and of the loose things
HOLE_RADIUS_M = 1.5
HOLE_COVER = 0.25  # the holes' cross-sections, over the area of all surfaces; each also cuts the surfaces near it


def with_gap(points: Floats, world: World, kept_share: float, rng: np.random.Generator) -> Floats:
    """The map, with only `kept_share` of its points left beyond a random upright plane."""
    bearing = rng.uniform(0, 2 * np.pi)
    across_m = points @ (world.T_map_world[:3, :3] @ [np.cos(bearing), np.sin(bearing), 0])
    before = across_m < np.quantile(across_m, 1 - GAP_SHARE)
    return np.asarray(points[before | (rng.random(len(points)) < kept_share)])


def within_band(points: Floats, world: World) -> Floats:
    """Cropped by two level planes, which are set by the ground's median height."""
    ground = world.only(world.roles == Role.GROUND)
    ground_m = np.quantile(ground.triangles[..., 2].mean(axis=1), 0.5, weights=ground.areas_m2, method="inverted_cdf")
    heights_m = moved(inverse(world.T_map_world), points)[:, 2] - ground_m
    return np.asarray(points[(heights_m > BAND_M[0]) & (heights_m < BAND_M[1])])


def with_lost_surfaces(world: World, rng: np.random.Generator) -> World:
    """The place as the mapper saw it. A loose thing is lost whole, and so is all that is fixed in one plane."""
    normals = world.normals
    planes = np.rint(100 * np.column_stack([normals, (normals * world.triangles[:, 0]).sum(axis=1)])).astype(int)
    names = np.column_stack([world.items, planes * (world.items == FIXED)[:, None]])
    distinct, surfaces = np.unique(names, axis=0, return_inverse=True)
    is_lost = rng.random(len(distinct)) < LOST_SHARE
    return world.only(~is_lost[surfaces.ravel()] | (world.roles == Role.GROUND))


def with_holes(points: Floats, world: World, rng: np.random.Generator) -> Floats:
    """Less the points in balls that are centred anywhere on the surfaces."""
    areas_m2 = world.areas_m2
    count = int(HOLE_COVER * areas_m2.sum() / (np.pi * HOLE_RADIUS_M**2)) + 1
    centres = world.in_map(world.points_on(rng.choice(len(areas_m2), count, p=areas_m2 / areas_m2.sum()), rng))
    return np.asarray(points[np.isinf(KDTree(centres).query(points, distance_upper_bound=HOLE_RADIUS_M)[0])])
