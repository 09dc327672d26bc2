"""Simulated drives for the tests of the tracker and of Track B."""

from dataclasses import replace
from functools import cache

import numpy as np
from places import T_MAP_WORLD, built, is_near, localizer_in, standing_within

from solver import Status
from solver.lab.simulate import Simulation, build_world
from solver.lab.simulate.builder import PLASTER, STEEL


@cache
def drive_of(name, sweeps, *conditions, **options):
    return list(Simulation(build_world(name), conditions=["beams16", *conditions]).drive(sweeps, **options))


def without(samples, *names):
    return [replace(sample, scan=replace(sample.scan, **dict.fromkeys(names))) for sample in samples]


def follow(tracker, samples):
    """The results, of which none may be confident and wrong."""
    results = [tracker.update(sample.scan) for sample in samples]
    for index, (result, sample) in enumerate(zip(results, samples, strict=True)):
        right = is_near(result.T_map_base, sample.T_map_base)
        assert right or result.status != Status.CONFIDENT, f"sweep {index}: {result.reason}"
    return results


def story(results):
    """A letter for each status: c, a or n."""
    return "".join(result.status.value[0] for result in results)


def errors_m(results, samples):
    pairs = zip(results, samples, strict=True)
    return np.array([np.linalg.norm((result.T_map_base - sample.T_map_base)[:3, 3]) for result, sample in pairs])


def like_halls(b):
    """Two halls that are alike, but for a cabinet that the first hides behind its partition."""
    for left in (0, 20):
        with b.at(left, 0):
            b.hall(16, 6, 2.6)
            b.box((0.4, 5.6, 0), (0.8, 0.8, 2.6), PLASTER)
            b.box((4, 5.7, 0), (1.2, 0.6, 1.9), STEEL)
            b.box((9, 4, 0), (0.3, 4, 2.6), PLASTER)
    b.box((10.2, 5.3, 0), (1.6, 1.2, 2.0), STEEL)


@cache
def halls():
    return localizer_in(built(like_halls, 200))


@cache
def past_the_partition(step_m):
    """Still sweeps along the first hall, from x = 3 to 13, with exact odometry. The cabinet shows from about 9 on."""
    world, samples = built(like_halls, 200), []
    for index, x in enumerate(np.arange(3, 13, step_m)):
        spot = standing_within(world, (x - 0.01, 0.99), (x + 0.01, 1.01))
        sample = Simulation(spot, conditions=["beams16"]).sample(0, camera=False)
        T_odom_base = np.linalg.inv(T_MAP_WORLD) @ sample.T_map_base
        samples.append(replace(sample, scan=replace(sample.scan, stamp_s=index * step_m, T_odom_base=T_odom_base)))
    return samples
