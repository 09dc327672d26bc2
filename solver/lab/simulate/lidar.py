"""The LiDARs, and the sweep that one records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.lab.simulate.rays import RayCaster
from solver.scan import BeamPattern

GOLDEN_RATIO = (1 + 5**0.5) / 2  # the nodding of a non-repeating scanner never falls in step with its turning
ROSETTE_TURNS = 67  # in one frame
SWEEP_S = 0.1


@dataclass(frozen=True)
class Lidar:
    pattern: BeamPattern
    height_m: float  # of the base above the ground
    mount_m: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of the LiDAR in the base's frame
    mount_yaw_deg: float = 0.0
    repeats: bool = True  # if not, `pattern` gives only the field of view and the number of shots

    @property
    def times_s(self) -> Floats:
        """When each column of beams is shot, since the sweep began."""
        return np.linspace(0, SWEEP_S, self.pattern.horizontal_samples, endpoint=False)

    def directions(self, rng: np.random.Generator) -> Floats:
        """(beams, columns, 3) unit vectors, in the LiDAR's frame."""
        pattern = self.pattern
        if self.repeats:
            turn = np.tile(np.arange(pattern.horizontal_samples) / pattern.horizontal_samples, pattern.beams)
            rise = np.linspace(0, 1, pattern.beams).repeat(pattern.horizontal_samples)
        else:
            turn = np.linspace(0, ROSETTE_TURNS, pattern.beams * pattern.horizontal_samples) + rng.random()
            rise = (1 + np.sin(2 * np.pi * (3 * GOLDEN_RATIO * turn + rng.random()))) / 2
        elevation = np.radians(pattern.vertical_min_deg + rise * (pattern.vertical_max_deg - pattern.vertical_min_deg))
        azimuth, flat = 2 * np.pi * turn, np.cos(elevation)
        directions = np.column_stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)])
        return directions.reshape(pattern.beams, -1, 3)


CHALLENGE = Lidar(BeamPattern(32, 1800, -15.0, 45.0, 0.5, 70.0), height_m=1.0)
BEAMS_16 = Lidar(BeamPattern(16, 1200, -15.0, 15.0, 0.4, 100.0), 0.3, (0.2, 0.0, 0.4), mount_yaw_deg=90.0)
BEAMS_128 = Lidar(BeamPattern(128, 1024, -22.5, 22.5, 0.3, 120.0), 0.5, (-0.1, 0.05, 1.1), mount_yaw_deg=180.0)
NON_REPEATING = Lidar(BeamPattern(1, 20_000, -7.0, 52.0, 0.2, 40.0), height_m=0.8, repeats=False)
LOOKING_DOWN = Lidar(BeamPattern(32, 1800, -70.0, -5.0, 0.5, 100.0), height_m=0.0)
TRIPOD = Lidar(BeamPattern(375, 900, -60.0, 89.6, 0.5, 80.0), height_m=1.5)  # a shot every 0.4 degrees
SURVEYOR = Lidar(BeamPattern(1, 30_000, -50.0, 70.0, 0.5, 60.0), height_m=1.6, repeats=False)


class Returns(NamedTuple):
    points: Floats  # (n, 3), each in the LiDAR's frame at the moment of its shot
    times_s: Floats  # (n,) since the sweep began


def sweep(caster: RayCaster, lidar: Lidar, T_world_lidar: Floats, noise_m: float, rng: np.random.Generator) -> Returns:
    """`T_world_lidar` is one pose, or one for each of `lidar.times_s`. Beams that meet nothing are left out."""
    directions = lidar.directions(rng)
    in_world = np.einsum("...ij,...j->...i", T_world_lidar[..., :3, :3], directions)
    ranges_m = caster.ranges_m(T_world_lidar[..., :3, 3], in_world) + rng.normal(0, noise_m, directions.shape[:2])
    returned = (ranges_m >= lidar.pattern.range_min_m) & (ranges_m <= lidar.pattern.range_max_m)
    times_s = np.broadcast_to(lidar.times_s, returned.shape)
    return Returns(directions[returned] * ranges_m[returned, None], times_s[returned])
