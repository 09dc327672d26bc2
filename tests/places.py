"""Simulated places for the localizer's tests, and how far an answer is from the truth."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from solver import Localizer
from solver.geometry import rigid
from solver.lab.simulate import Sample, Simulation, build_world
from solver.lab.simulate.builder import CONCRETE, Builder
from solver.lab.simulate.world import Role, placement
from solver.result import Status

T_MAP_WORLD = placement(-31.7, 12.3, 1.9, 0.6)


def transform(rotvec_deg=(0, 0, 0), shift_m=(0, 0, 0)):
    return rigid(Rotation.from_rotvec(rotvec_deg, degrees=True).as_matrix(), np.array(shift_m))


@cache
def map_of(name):
    return Simulation(build_world(name)).map_points()


@cache
def localizer_of(name):
    return Localizer(map_of(name))


@cache
def samples_of(name, count, *conditions, seed=1):
    return samples_in(build_world(name, seed), count, *conditions)


def samples_in(world, count, *conditions, camera=False):
    simulation = Simulation(world, conditions=conditions)
    return [simulation.sample(index, camera=camera) for index in range(count)]


def built(build, points_per_m2, seed=1):
    builder = Builder(np.random.default_rng(seed))
    build(builder)
    return replace(builder.world(points_per_m2), T_map_world=T_MAP_WORLD)


def localizer_in(world):
    return Localizer(Simulation(world).map_points())


def standing_within(world, low, high):
    """The same surfaces, with the robot kept to one rectangle of the floor at z = 0."""
    stage = built(lambda b: b.level(low, high, -1e-4, CONCRETE, Role.GROUND), world.points_per_m2)
    return replace(world, roles=np.where(world.roles == Role.GROUND, Role.SHEET, world.roles)).joined(stage)


def on_moved_map(samples, T_new_map):
    return [Sample(sample.scan, T_new_map @ sample.T_map_base) for sample in samples]


def error_of(T, T_true):
    """Metres and radians along the map's axes, in the covariance's order."""
    return np.append(T[:3, 3] - T_true[:3, 3], Rotation.from_matrix(T[:3, :3] @ T_true[:3, :3].T).as_rotvec())


def is_near(T, T_true, metres=0.5, degrees=5.0):
    error = error_of(T, T_true)
    return np.linalg.norm(error[:3]) < metres and np.degrees(np.linalg.norm(error[3:])) < degrees


def assert_found(localizer, samples, metres=0.005, degrees=0.1, confident=True):
    for index, sample in enumerate(samples):
        result = localizer.locate(sample.scan)
        story = f"scan {index} is off by {error_of(result.T_map_base, sample.T_map_base).round(4)}. {result.reason}"
        assert is_near(result.T_map_base, sample.T_map_base, metres, degrees), story
        assert result.status == Status.CONFIDENT or not confident, story


def assert_never_confidently_wrong(localizer, samples, time_limit_s=None):
    results = [localizer.locate(sample.scan, time_limit_s=time_limit_s) for sample in samples]
    for index, (result, sample) in enumerate(zip(results, samples, strict=True)):
        right = is_near(result.T_map_base, sample.T_map_base)
        assert right or result.status != Status.CONFIDENT, f"scan {index}: {result.reason}"
    return results


def outcome(result):
    """Everything but the timings, for exact comparison."""
    hypotheses = [(each.T_map_base.tolist(), each.probability) for each in result.hypotheses]
    return result.status, result.reason, hypotheses, result.covariance.tolist()
