"""Camera frames: flat-shaded triangles under one light, with paint that the LiDAR cannot see."""

import numpy as np

from solver.arrays import Array, Floats
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.world import World, unit

WIDTH_PX, HEIGHT_PX, HFOV_DEG = 1280, 800, 90.0
FOCAL_PX = round(WIDTH_PX / 2 / np.tan(np.radians(HFOV_DEG / 2)))
K = np.array([[FOCAL_PX, 0, WIDTH_PX / 2], [0, FOCAL_PX, HEIGHT_PX / 2], [0, 0, 1]])
_COS, _SIN = np.cos(np.radians(10)), np.sin(np.radians(10))
T_BASE_CAMERA = np.array([[_COS, 0, -_SIN, 0.1], [0, 1, 0, 0], [_SIN, 0, _COS, 0], [0, 0, 0, 1]])  # pitched up

SKY = (176, 206, 236)
LIGHT = unit(np.array([0.62, 0.28, 0.73]))
AMBIENT = 0.45
STRIDE_PX = 2  # only things thinner than this can slip between the first rays


class Renderer:
    def __init__(self, world: World) -> None:
        self._caster = RayCaster(world)
        brightness = AMBIENT + (1 - AMBIENT) * np.abs(world.normals @ LIGHT)
        # A miss is face -1, and so takes the last colour.
        self._palette = np.vstack([world.colours * brightness[:, None], SKY]).astype(np.uint8)

    def frame(self, T_world_camera: Floats) -> Array:
        """(height, width, 3) uint8. A coarse grid of rays, then one a pixel in the cells whose corners differ."""
        rows, columns = np.ogrid[: HEIGHT_PX + 1 : STRIDE_PX, : WIDTH_PX + 1 : STRIDE_PX]
        coarse = self._faces_at(T_world_camera, rows, columns)
        corner = coarse[:-1, :-1]
        mixed = (corner != coarse[1:, :-1]) | (corner != coarse[:-1, 1:]) | (corner != coarse[1:, 1:])
        faces = _enlarged(corner)
        rows, columns = np.nonzero(_enlarged(mixed))
        if len(rows):
            faces[rows, columns] = self._faces_at(T_world_camera, rows, columns)
        return self._palette.take(faces, axis=0)

    def _faces_at(self, T_world_camera: Floats, rows: Array, columns: Array) -> Array:
        forward, left, up, origin = T_world_camera[:3].T.astype(np.float32)
        leftward = ((K[0, 2] - columns) / FOCAL_PX).astype(np.float32)[..., None]
        upward = ((K[1, 2] - rows) / FOCAL_PX).astype(np.float32)[..., None]
        return self._caster.cast(origin, forward + leftward * left + upward * up).faces


def _enlarged(cells: Array) -> Array:
    return cells.repeat(STRIDE_PX, axis=1).repeat(STRIDE_PX, axis=0)
