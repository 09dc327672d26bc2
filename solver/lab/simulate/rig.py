"""The robot's sensors under some conditions, and what they record at a pose."""

from functools import cached_property

import numpy as np

from solver.arrays import Floats
from solver.camera import Camera
from solver.lab.simulate import frames
from solver.lab.simulate.conditions import Settings
from solver.lab.simulate.journey import GRAVITY
from solver.lab.simulate.lidar import sweep
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.standing import random_lean
from solver.lab.simulate.world import World, placement
from solver.scan import Scan


class Rig:
    def __init__(self, world: World, settings: Settings) -> None:
        self._world, self._settings = world, settings
        self.caster = RayCaster(world.unpainted())
        mounting = placement(*settings.lidar.mount_m, np.radians(settings.lidar.mount_yaw_deg))
        self.T_base_lidar = mounting if settings.has_calibration else np.eye(4)

    def scan(self, T_world_base: Floats, rng: np.random.Generator) -> Scan:
        """The sweep from one pose, or from one for each of the LiDAR's times. Its times count from its start."""
        settings, lidar = self._settings, self._settings.lidar
        points, times_s = sweep(self.caster, lidar, T_world_base @ self.T_base_lidar, settings.range_noise_m, rng)
        if settings.stray_share:
            strays = rng.random(len(points)) < settings.stray_share
            ranges_m = np.linalg.norm(points[strays], axis=1, keepdims=True)
            points[strays] *= rng.uniform(lidar.pattern.range_min_m, ranges_m) / ranges_m
        bearings_deg = np.degrees(np.arctan2(points[:, 1], points[:, 0]))
        seen = (bearings_deg - rng.uniform(0, 360)) % 360 >= settings.blocked_deg
        if settings.view_deg:
            seen &= np.abs(bearings_deg) <= settings.view_deg / 2
        states_beams = lidar.repeats and settings.has_calibration and not settings.view_deg
        return Scan(
            points=points[seen].astype(np.float32),
            T_base_lidar=self.T_base_lidar,
            pattern=lidar.pattern if states_beams else None,
            times_s=times_s[seen].astype(np.float32),
        )

    def gravity(self, T_world_base: Floats, rng: np.random.Generator) -> Floats | None:
        if not self._settings.has_gravity:
            return None
        return np.asarray(T_world_base[:3, :3].T @ random_lean(self._settings.gravity_error_deg, rng) @ GRAVITY)

    def camera(self, T_world_base: Floats) -> Camera | None:
        """Its frame is rendered only when it is loaded."""
        if not self._settings.has_calibration:
            return None
        T_world_camera = T_world_base @ frames.T_BASE_CAMERA
        return Camera(frames.K, frames.T_BASE_CAMERA, lambda: self._renderer.frame(T_world_camera))

    @cached_property
    def _renderer(self) -> frames.Renderer:
        return frames.Renderer(self._world)
