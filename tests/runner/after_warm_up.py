"""A program that warms up, uses the library in every way, and prints each kernel that was not ready for that."""

import gc
from dataclasses import replace
from itertools import islice

import numpy as np
from numba.core.dispatcher import Dispatcher

from solver import Localizer, Prior, Tracker
from solver.first_step import locate_start
from solver.lab.simulate import Simulation, build_world
from solver.runner.warmup import compile_all


def kernels():
    return [each for each in gc.get_objects() if isinstance(each, Dispatcher) and each.stats.cache_path]


def layouts(array):
    """As the readers of files and bags hand an array over."""
    unaligned = np.empty(8 * array.size + 1, np.uint8)[1:].view(np.float64).reshape(array.shape)
    unaligned[:] = array
    yield unaligned
    for kind in (np.float32, np.float64):
        plain = np.ascontiguousarray(array, kind)
        yield np.frombuffer(plain.tobytes(), kind).reshape(array.shape)  # read-only
        yield np.repeat(plain, 2, axis=-1)[..., ::2]
        yield np.asfortranarray(plain)
        yield plain.astype(plain.dtype.newbyteorder())


def variants(scan):
    names = ("points", "times_s", "T_base_lidar", "gravity_in_base", "T_odom_base")
    for arrays in zip(*(layouts(getattr(scan, name)) for name in names), strict=True):
        yield replace(scan, **dict(zip(names, arrays, strict=True)))


def use_in(name):
    world = build_world(name)
    simulation = Simulation(world, conditions=["beams16"])
    points = simulation.map_points()
    for each in layouts(points[::8]):
        Localizer(each)
    Localizer(points, up=[0, 0, 1], memory_budget_bytes=2_000_000)
    localizer = Localizer(points)
    for conditions in ("moving", "moving timed", "inverted", "slanted", "narrow", "mirror", "noisy", ""):
        sample = Simulation(world, conditions=conditions.split()).sample(0)
        localizer.locate(sample.scan)
    localizer.locate(sample.scan, time_limit_s=0)
    localizer.locate(sample.scan, Prior([round(each) for each in sample.T_map_base[:2, 3]], 3, 90, 180))
    for T_map_base in layouts(sample.T_map_base):
        localizer.refine(sample.scan, T_map_base)

    drive = list(simulation.drive(18, parked_s=0, carried_off=True))
    for scan in variants(drive[0].scan):
        localizer.locate(scan)
    for withheld in ({}, {"T_odom_base": None, "times_s": None, "gravity_in_base": None}):
        tracker = Tracker(localizer)
        for number, sample in enumerate(drive):
            tracker.update(replace(list(variants(sample.scan))[number % 9], **withheld))
    locate_start(localizer, (sample.scan for sample in islice(simulation.steps(0), 4)))
    Localizer(points[points[:, 0] < np.median(points[:, 0])]).locate(drive[0].scan)


if __name__ == "__main__":
    compile_all()
    ready = {each: len(each.signatures) for each in kernels()}
    assert ready
    compiled = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    inside_others = {name for each in compiled for name in each.py_func.__code__.co_names}  # cached with their callers
    for name in ("room_l", "twin_rooms"):
        use_in(name)
    for each in kernels():
        if not each.signatures and each.__name__ not in inside_others:
            print("never called:", each.__name__)
        for signature in each.signatures[ready.get(each, 0) :]:
            print("compiled late:", each.__name__, signature)
