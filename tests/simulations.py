"""Simulations that the simulator's tests share, and measures of them."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from solver.geometry import moved
from solver.lab.simulate import Simulation, build_world
from solver.lab.simulate.builder import Builder
from solver.lab.simulate.world import unit

HALL_M = np.array([12, 8, 3])


@cache
def simulated(name, *conditions):
    return Simulation(build_world(name), conditions=conditions)


@cache
def simulated_hall(*conditions):
    """A bare box whose map has the world's frame."""
    b = Builder(np.random.default_rng(0))
    b.hall(*HALL_M)
    return Simulation(b.world(100), conditions=conditions)


def off_the_walls_m(points):
    """How far inside that box each point is."""
    return np.minimum(points, HALL_M - points).min(axis=1)


def in_map(sample):
    return moved(sample.T_map_base @ sample.scan.T_base_lidar, sample.scan.points)


def gaps_m(map_points, points):
    return KDTree(map_points, balanced_tree=False).query(points)[0]


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(unit(np.asarray(a, float)) @ unit(np.asarray(b, float)), -1, 1)))
