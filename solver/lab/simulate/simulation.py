"""One place under some conditions: its map, and any number of scans and drives with their true poses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from zlib import crc32

import numpy as np
from scipy.spatial.transform import Rotation

from solver.arrays import Floats
from solver.geometry import UP, rigid
from solver.lab.simulate.changes import changed
from solver.lab.simulate.conditions import SimulationError, settings_for
from solver.lab.simulate.gaps import with_gap, with_holes, with_lost_surfaces, within_band
from solver.lab.simulate.journey import Journey, roll, steady
from solver.lab.simulate.lidar import SWEEP_S
from solver.lab.simulate.mapping import sample_surfaces, survey
from solver.lab.simulate.mirrors import with_mirrors
from solver.lab.simulate.rig import Rig
from solver.lab.simulate.standing import Ground, random_lean
from solver.lab.simulate.world import World
from solver.scan import Scan

THIN_SHARE = 0.1
PARKED_S = 1.0
SPEED_M_S = 1.2
PLACES_TO_CARRY_TO = 5  # the farthest is taken
STEPS, STEP_S, STEP_SPEED_M_S = 41, 0.5, 1.0  # the challenge's Track B: step 0, and 40 more over 20 m


class Stream(IntEnum):
    """Each use of chance has a generator of its own, so that one condition leaves all else as it was."""

    MAP = 1
    CHANGES = 2
    POSE = 3
    SWEEP = 4
    GRAVITY = 5
    GAPS = 6
    AXES = 7
    MIRRORS = 8
    MOTION = 9
    ROUTE = 10


@dataclass(frozen=True)
class Sample:
    scan: Scan
    T_map_base: Floats  # (4, 4), the truth


@dataclass(frozen=True)
class Drive(Iterator[Sample]):
    """Samples in order, each made when it is drawn."""

    samples: Iterator[Sample]
    journey: Journey  # the motion between them too

    def __next__(self) -> Sample:
        return next(self.samples)


class Simulation:
    def __init__(self, world: World, seed: int = 1, conditions: Iterable[str] = ()) -> None:
        self.world, self._seed = world, seed
        self._settings = settings = settings_for(conditions)
        if settings.any_axes:
            turn = Rotation.from_quat(self._rng(Stream.AXES).normal(size=4))
            self.world = replace(world, T_map_world=rigid(turn.as_matrix()) @ world.T_map_world)
        today = changed(world, self._rng(Stream.CHANGES)) if settings.changed else world
        self._rig = Rig(with_mirrors(today, self._rng(Stream.MIRRORS)) if settings.mirrors else today, settings)
        self._ground = Ground(self._rig.caster)

    def map_points(self) -> Floats:
        """(n, 3) float64, in the map's frame."""
        settings, world, rng = self._settings, self.world.unpainted(), self._rng(Stream.MAP)
        if settings.lost_surfaces:
            world = with_lost_surfaces(world, self._rng(Stream.GAPS, 2))
        points = survey(world, settings.surveyor, rng) if settings.surveyor else sample_surfaces(world, rng)
        if settings.thin_part:
            points = with_gap(points, world, THIN_SHARE, self._rng(Stream.GAPS, 0))
        if settings.missing_part:
            points = with_gap(points, world, 0, self._rng(Stream.GAPS, 1))
        if settings.holes:
            points = with_holes(points, world, self._rng(Stream.GAPS, 3))
        return within_band(points, world) if settings.height_band else points

    def sample(self, index: int, *, camera: bool = True) -> Sample:
        """The same index always gives the same scan. The truth of a moving sweep is the pose at its middle."""
        settings, rng = self._settings, self._rng(Stream.POSE, index)
        if settings.mast_m:
            T_world_body = self._ground.pose_aloft(settings.mast_m, rng)
        else:
            T_world_body = self._ground.pose(settings.lidar.height_m, rng)
        T_body_base = rigid(random_lean(settings.tilt_deg, rng))
        T_world_base = path = T_world_body @ T_body_base
        if any(settings.speed_m_s):
            rng = self._rng(Stream.MOTION, index)
            motion = rng.uniform(*settings.speed_m_s), np.radians(rng.uniform(-1, 1) * settings.turn_deg_s)
            path = T_world_body @ steady(settings.lidar.times_s - SWEEP_S / 2, *motion) @ T_body_base
        sample = self._record(T_world_base, path, camera, index)
        times_s = sample.scan.times_s - SWEEP_S / 2 if settings.has_times and sample.scan.times_s is not None else None
        return replace(sample, scan=replace(sample.scan, times_s=times_s))

    def drive(
        self,
        sweeps: int,
        index: int = 0,
        *,
        parked_s: float = PARKED_S,
        speed_m_s: float = SPEED_M_S,
        carried_off: bool = False,
    ) -> Drive:
        """Ten moving sweeps a second, each stamped at its start, with its points' times and wheel odometry.

        The robot waits for `parked_s` and then wanders. If it is `carried_off`, sweep `sweeps // 2` finds it parked
        somewhere else, and its wheels have noticed nothing. Another index gives another route.
        """
        legs = (sweeps // 2, sweeps - sweeps // 2) if carried_off and sweeps > 1 else (sweeps,)
        journey = self._journey([SWEEP_S * count for count in legs], parked_s, speed_m_s, index)
        stamps_s = (SWEEP_S * np.arange(sweeps)).round(9)
        return Drive(self._along(journey, stamps_s, index, moving=True, camera=False), journey)

    def steps(self, index: int, *, camera: bool = True) -> Drive:
        """A scenario of Track B: still sweeps about half a metre apart, with odometry that starts at the identity."""
        journey = self._journey([STEPS * STEP_S], 0, STEP_SPEED_M_S, index)
        return Drive(self._along(journey, STEP_S * np.arange(STEPS), index, moving=False, camera=camera), journey)

    def _journey(self, legs_s: list[float], parked_s: float, speed_m_s: float, index: int) -> Journey:
        if self._settings.mast_m or any(self._settings.speed_m_s):
            raise SimulationError("the conditions aloft, moving and speeding apply to single scans, not to drives")
        rng, legs = self._rng(Stream.ROUTE, index), list[Floats]()
        for seconds in legs_s:
            starts = [self._ground.pose(0, rng) for _ in range(PLACES_TO_CARRY_TO if legs else 1)]
            start = max(starts, key=lambda T: float(np.linalg.norm((T - legs[-1][-1])[:3, 3])) if legs else 0)
            legs.append(roll(self._ground, start, seconds, parked_s, speed_m_s, rng))
        T_chassis_base = rigid(random_lean(self._settings.tilt_deg, rng), self._settings.lidar.height_m * UP)
        return Journey(legs, T_chassis_base, rng)

    def _along(self, journey: Journey, stamps_s: Floats, index: int, *, moving: bool, camera: bool) -> Iterator[Sample]:
        T_odom_base = journey.T_odom_base(stamps_s)
        for step, stamp_s in enumerate(stamps_s.tolist()):
            path = journey.T_world_base(stamp_s + (self._settings.lidar.times_s if moving else np.zeros(1)))
            sample = self._record(path[0], path, camera, index, 1 + step)
            times_s = sample.scan.times_s if moving else None
            scan = replace(sample.scan, times_s=times_s, stamp_s=stamp_s, T_odom_base=T_odom_base[step])
            yield replace(sample, scan=scan)

    def _record(self, T_world_base: Floats, path: Floats, camera: bool, *index: int) -> Sample:
        scan = replace(
            self._rig.scan(path, self._rng(Stream.SWEEP, *index)),
            gravity_in_base=self._rig.gravity(T_world_base, self._rng(Stream.GRAVITY, *index)),
            camera=self._rig.camera(T_world_base) if camera else None,
        )
        return Sample(scan, self.world.T_map_world @ T_world_base)

    def _rng(self, stream: Stream, index: int = 0, *step: int) -> np.random.Generator:
        return np.random.default_rng([crc32(self.world.name.encode()), self._seed, stream, index, *step])
