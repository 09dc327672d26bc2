"""A place as triangles, and what each triangle is for."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np

from solver.arrays import Array, Bools, Floats, Ints
from solver.geometry import moved

FIXED = -1  # the `item` of a triangle that never moves


class Role(IntEnum):
    SHEET = 0  # a surface with no inside: an outer wall, a ceiling, land beside the road
    GROUND = 1  # a sheet that the robot may stand on
    SOLID = 2  # the skin of a closed body, wound so that its normal points out
    PAINT = 3  # only the camera sees it
    MIRROR = 4  # a beam goes on from it, and comes back from what it meets next


@dataclass(frozen=True)
class World:
    """Metres, z up, near the origin: rays are cast in float32."""

    triangles: Floats  # (n, 3 corners, 3)
    colours: Array  # (n, 3) uint8
    roles: Ints  # (n,) of Role
    items: Ints  # (n,) which movable thing the triangle belongs to, or FIXED
    points_per_m2: float  # of its map
    T_map_world: Floats = field(default_factory=lambda: np.eye(4))
    name: str = ""

    @property
    def size_m(self) -> Floats:
        return np.asarray(np.ptp(self.triangles, axis=(0, 1)))

    @property
    def areas_m2(self) -> Floats:
        return np.asarray(np.linalg.norm(self._cross_products(), axis=1) / 2)

    @property
    def normals(self) -> Floats:
        return unit(self._cross_products())

    def only(self, keep: Bools) -> Self:
        return replace(
            self,
            triangles=self.triangles[keep],
            colours=self.colours[keep],
            roles=self.roles[keep],
            items=self.items[keep],
        )

    def joined(self, other: "World") -> Self:
        return replace(
            self,
            triangles=np.concatenate([self.triangles, other.triangles]),
            colours=np.concatenate([self.colours, other.colours]),
            roles=np.concatenate([self.roles, other.roles]),
            items=np.concatenate([self.items, other.items]),
        )

    def with_density(self, points_per_m2: float) -> Self:
        return replace(self, points_per_m2=points_per_m2)

    def unpainted(self) -> Self:
        return self.only(self.roles != Role.PAINT)

    def in_map(self, points: Floats) -> Floats:
        return moved(self.T_map_world, points)

    def points_on(self, faces: Ints, rng: np.random.Generator) -> Floats:
        """One uniformly random point on each of the given triangles."""
        first, second = rng.random((2, len(faces), 1))
        reach = np.sqrt(first)
        a, b, c = (self.triangles[:, corner].take(faces, axis=0) for corner in range(3))
        return np.asarray(a + reach * (b - a + second * (c - b)))

    def _cross_products(self) -> Floats:
        return np.cross(self.triangles[:, 1] - self.triangles[:, 0], self.triangles[:, 2] - self.triangles[:, 0])


def unit(vectors: Floats) -> Floats:
    """Each vector scaled to length 1; a zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def placement(x: float, y: float, z: float, yaw_rad: float) -> Floats:
    """The (4, 4) transform that turns about z and then shifts."""
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])
