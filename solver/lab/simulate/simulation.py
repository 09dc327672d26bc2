"""One place under some conditions: its map, and any number of scans with their true poses."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from zlib import crc32

import numpy as np

from solver.arrays import Floats
from solver.camera import Camera
from solver.lab.simulate import frames
from solver.lab.simulate.changes import changed
from solver.lab.simulate.conditions import settings_for
from solver.lab.simulate.lidar import sweep
from solver.lab.simulate.mapping import sample_surfaces, survey
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.standing import Ground, random_lean
from solver.lab.simulate.world import World, placement
from solver.scan import Scan

GRAVITY = np.array([0.0, 0.0, -9.81])


class Stream(IntEnum):
    """Each use of chance has a generator of its own, so that one condition leaves all else as it was."""

    MAP = 1
    CHANGES = 2
    POSE = 3
    SWEEP = 4
    GRAVITY = 5


@dataclass(frozen=True)
class Sample:
    scan: Scan
    T_map_base: Floats  # (4, 4), the truth


class Simulation:
    def __init__(self, world: World, seed: int = 1, conditions: Iterable[str] = ()) -> None:
        self.world = world
        self._seed = seed
        self._settings = settings_for(conditions)
        self._today = changed(world, self._rng(Stream.CHANGES)) if self._settings.changed else world
        self._caster = RayCaster(self._today.unpainted())
        self._ground = Ground(self._caster)

    def map_points(self) -> Floats:
        """(n, 3) float64, in the map's frame."""
        make = survey if self._settings.surveyed else sample_surfaces
        return make(self.world.unpainted(), self._rng(Stream.MAP))

    def sample(self, index: int, *, camera: bool = True) -> Sample:
        """The same index always gives the same scan. Its frame is rendered only when it is loaded."""
        lidar, rng = self._settings.lidar, self._rng(Stream.POSE, index)
        T_world_base = self._ground.pose(lidar.height_m, rng)
        T_world_base[:3, :3] = T_world_base[:3, :3] @ random_lean(self._settings.tilt_deg, rng)
        T_base_lidar = placement(*lidar.mount_m, np.radians(lidar.mount_yaw_deg))
        scan = Scan(
            points=self._returns(T_world_base @ T_base_lidar, self._rng(Stream.SWEEP, index)),
            T_base_lidar=T_base_lidar,
            gravity_in_base=self._gravity(T_world_base, self._rng(Stream.GRAVITY, index)),
            pattern=lidar.pattern if lidar.repeats else None,
            camera=self._camera(T_world_base) if camera else None,
        )
        return Sample(scan, self.world.T_map_world @ T_world_base)

    def _returns(self, T_world_lidar: Floats, rng: np.random.Generator) -> Floats:
        settings = self._settings
        points = sweep(self._caster, settings.lidar, T_world_lidar, settings.range_noise_m, rng)
        if settings.stray_share:
            strays = rng.random(len(points)) < settings.stray_share
            ranges_m = np.linalg.norm(points[strays], axis=1, keepdims=True)
            points[strays] *= rng.uniform(settings.lidar.pattern.range_min_m, ranges_m) / ranges_m
        if settings.blocked_deg:
            bearings_deg = np.degrees(np.arctan2(points[:, 1], points[:, 0]))
            points = points[(bearings_deg - rng.uniform(0, 360)) % 360 >= settings.blocked_deg]
        return points.astype(np.float32)

    def _gravity(self, T_world_base: Floats, rng: np.random.Generator) -> Floats | None:
        if not self._settings.has_gravity:
            return None
        return np.asarray(T_world_base[:3, :3].T @ random_lean(self._settings.gravity_error_deg, rng) @ GRAVITY)

    def _camera(self, T_world_base: Floats) -> Camera:
        T_world_camera = T_world_base @ frames.T_BASE_CAMERA
        return Camera(frames.K, frames.T_BASE_CAMERA, lambda: self._renderer.frame(T_world_camera))

    @cached_property
    def _renderer(self) -> frames.Renderer:
        return frames.Renderer(self._today)

    def _rng(self, stream: Stream, index: int = 0) -> np.random.Generator:
        return np.random.default_rng([crc32(self.world.name.encode()), self._seed, stream, index])
