"""Where a robot, a surveyor or a passer-by can stand."""

import numpy as np
from scipy.spatial.transform import Rotation

from solver.arrays import Bools, Floats, Ints
from solver.geometry import UP
from solver.lab.simulate.conditions import SimulationError
from solver.lab.simulate.rays import MISS, RayCaster
from solver.lab.simulate.world import Role, placement, unit

CLEARANCE_M = 0.6  # just beyond a LiDAR's blind zone
HEADROOM_M = 1.9
BODY_HEIGHTS_M = np.array([0.25, 0.7, 1.0, 1.6])  # where the clearance is checked
STEP_M = 0.25  # the most that the ground may rise or fall within the clearance
SLOPE_REACH_M = 0.9  # the same over the few metres that a robot looks ahead
TRIES_AT_ONCE = 32
MOST_BATCHES = 200

_BEARINGS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_RING = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS), np.zeros_like(_BEARINGS)])


class Ground:
    """Draws free spots, evenly over a world's ground."""

    def __init__(self, caster: RayCaster) -> None:
        self._caster = caster
        self._normals = caster.normals
        self._faces = np.flatnonzero(caster.world.roles == Role.GROUND)
        if not len(self._faces):
            raise SimulationError("the place has no level surface to stand on: is the right axis up?")
        self._running_area_m2 = caster.world.areas_m2[self._faces].cumsum()
        self.area_m2 = float(self._running_area_m2[-1])

    def pose(self, height_m: float, rng: np.random.Generator) -> Floats:
        """`T_world_body` for a body square on the ground, `height_m` above it, at a random heading."""
        for _ in range(MOST_BATCHES):
            faces = self._faces[self._running_area_m2.searchsorted(rng.uniform(0, self.area_m2, TRIES_AT_ONCE))]
            feet = self._caster.world.points_on(faces, rng)
            free = np.flatnonzero(self.is_free(feet))
            if len(free):
                return standing_on(feet[free[0]], self._ups(faces[free[0]]), height_m, rng.uniform(0, 2 * np.pi))
        raise SimulationError(
            f"found no spot with {CLEARANCE_M} m of room around it, {HEADROOM_M} m above it and something in sight: "
            "is the place in metres, with the right axis up?"
        )

    def pose_aloft(self, heights_m: tuple[float, float], rng: np.random.Generator) -> Floats:
        """`T_world_body` for a level body straight above free ground, with room around it."""
        for _ in range(MOST_BATCHES):
            foot = self.pose(0, rng)[:3, 3]
            room_m = STEP_M + self._caster.cast(foot[None] + STEP_M * UP, UP).distances[0] - CLEARANCE_M
            if room_m > heights_m[0]:
                body = foot + rng.uniform(heights_m[0], min(heights_m[1], room_m)) * UP
                if (self._caster.cast(body, _RING).distances > CLEARANCE_M).all():
                    return standing_on(body, UP, 0, rng.uniform(0, 2 * np.pi))
        raise SimulationError(f"found no spot with room for a sensor {heights_m[0]:g} m up: choose a taller place")

    def beneath(self, spots: Floats) -> tuple[Floats, Floats]:
        """The ground within a slope's reach of each (..., 3) spot, and its normal. NaN where there is none."""
        hits = self._caster.cast(spots + SLOPE_REACH_M * UP, -UP)
        found = self._caster.has_role(hits, Role.GROUND) & (hits.distances < 2 * SLOPE_REACH_M)
        return spots + np.where(found, SLOPE_REACH_M - hits.distances, np.nan)[..., None] * UP, self._ups(hits.faces)

    def is_free(self, feet: Floats) -> Bools:
        around = self._caster.cast(feet[:, None, None] + BODY_HEIGHTS_M[:, None, None] * UP, _RING)
        footprint = feet[:, None] + CLEARANCE_M * _RING + STEP_M * UP
        below, above = self._caster.cast(footprint, -UP), self._caster.cast(footprint, UP)
        from_behind = (self._normals[around.faces] * _RING).sum(axis=-1) > 0
        in_solid = self._caster.has_role(around, Role.SOLID) & from_behind
        return np.asarray(
            ((around.distances > CLEARANCE_M) & ~in_solid).all(axis=(1, 2))
            & (around.faces != MISS).any(axis=(1, 2))  # not on top of a roof
            & (below.distances < 2 * STEP_M).all(axis=1)
            & (above.distances > HEADROOM_M - STEP_M).all(axis=1)
        )

    def _ups(self, faces: Ints) -> Floats:
        normals = self._normals[faces]
        return np.asarray(normals * np.sign(normals[..., 2:]))


def standing_on(foot: Floats, up: Floats, height_m: float, yaw_rad: float) -> Floats:
    x, y, z = foot + height_m * up
    T_world_body = placement(x, y, z, yaw_rad)
    left = unit(np.cross(up, T_world_body[:3, 0]))
    T_world_body[:3, :3] = np.column_stack([np.cross(left, up), left, up])
    return T_world_body


def random_lean(angles_deg: tuple[float, float], rng: np.random.Generator) -> Floats:
    """A (3, 3) rotation about a random horizontal axis, by an angle within the given bounds."""
    bearing, angle_rad = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(*angles_deg))
    return np.asarray(Rotation.from_rotvec(angle_rad * np.array([np.cos(bearing), np.sin(bearing), 0])).as_matrix())
