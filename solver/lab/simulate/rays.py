"""Casting rays against a world's triangles."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.lab.simulate.world import Role, World

MISS = -1
REBOUND_M = 0.001  # a reflected ray starts this far from the mirror, or it would meet the mirror again


class Hits(NamedTuple):
    distances: Floats  # in lengths of the ray's direction; infinite for a miss
    faces: Ints  # the triangle that was hit, or MISS


class RayCaster:
    def __init__(self, world: World) -> None:
        import open3d  # takes a second

        self.world = world
        self.normals = world.normals
        self._tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene()
        corners = world.triangles.reshape(-1, 3).astype(np.float32)
        faces = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
        self._scene.add_triangles(self._tensor(corners), self._tensor(faces))

    def cast(self, origins: Floats, directions: Floats) -> Hits:
        """The first hit of each ray. Origins and directions are (..., 3) and broadcast against each other."""
        rays = np.empty((*np.broadcast_shapes(origins.shape, directions.shape)[:-1], 6), np.float32)
        rays[..., :3], rays[..., 3:] = origins, directions
        found = self._scene.cast_rays(self._tensor(rays))
        return Hits(found["t_hit"].numpy(), found["primitive_ids"].numpy().view(np.int32))

    def has_role(self, hits: Hits, role: Role) -> Bools:
        return np.asarray((hits.faces != MISS) & (self.world.roles[hits.faces] == role))

    def ranges_m(self, origins: Floats, directions: Floats) -> Floats:
        """How far each beam, a unit vector, travels: with one reflection if it meets a mirror."""
        hits = self.cast(origins, directions)
        ranges_m, mirrored = hits.distances, self.has_role(hits, Role.MIRROR)
        if mirrored.any():
            inward, normals = directions[mirrored], self.normals[hits.faces[mirrored]]
            spots = np.broadcast_to(origins, directions.shape)[mirrored] + ranges_m[mirrored, None] * inward
            outward = inward - 2 * (inward * normals).sum(axis=1, keepdims=True) * normals
            ranges_m[mirrored] += REBOUND_M + self.cast(spots + REBOUND_M * outward, outward).distances
        return ranges_m
