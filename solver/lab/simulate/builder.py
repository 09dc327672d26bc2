"""Simple shapes from which every place is put together. Lengths are in metres."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.geometry import moved
from solver.lab.simulate.world import FIXED, Role, World, placement, unit

Colour = tuple[int, int, int]
Xy = tuple[float, float]
Xyz = tuple[float, float, float]

PLASTER: Colour = (222, 218, 206)
CONCRETE: Colour = (158, 158, 154)
ASPHALT: Colour = (84, 86, 92)
STEEL: Colour = (112, 128, 146)
WOOD: Colour = (172, 128, 82)
CARDBOARD: Colour = (200, 164, 112)
LEAF: Colour = (78, 128, 66)
EARTH: Colour = (126, 108, 84)
WHITE: Colour = (238, 238, 234)
ORANGE: Colour = (226, 120, 40)
BLUE: Colour = (52, 92, 164)

TINT = 0.07  # no two parts have quite the same colour
DOOR_HEIGHT_M = 2.1
PAINT_LIFT_M = 0.004  # enough to win against the surface beneath in float32, kilometres from the origin

_CUBE_CORNERS = np.array([(x, y, z) for z in (0, 1) for y in (-0.5, 0.5) for x in (-0.5, 0.5)])
_CUBE_SIDES = np.array([(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (1, 3, 7, 5), (3, 2, 6, 7), (2, 0, 4, 6)])
_CUBE = _CUBE_CORNERS[_CUBE_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]  # the underside comes first


class Builder:
    """Collects triangles. Every shape is given in the frame of the innermost `at` block."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._parts: list[tuple[Floats, Colour, Role, int]] = []
        self._T_world_local: Floats = np.eye(4)
        self._item = FIXED

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def any_colour(self) -> Colour:
        red, green, blue = self.rng.integers(60, 210, 3).tolist()
        return red, green, blue

    def stations(self, start: float, stop: float, shortest: float, longest: float) -> list[float]:
        """Positions along a line, at uneven steps."""
        positions = [start + self.between(0, shortest)]
        while positions[-1] < stop:
            positions.append(positions[-1] + self.between(shortest, longest))
        return positions[:-1]

    @contextmanager
    def at(self, x: float, y: float, yaw_deg: float = 0, *, z: float = 0, movable: bool = False) -> Iterator[None]:
        """Build in a shifted, turned frame. What is `movable` may be elsewhere, or gone, in a changed scene."""
        outer = self._T_world_local, self._item
        self._T_world_local = self._T_world_local @ placement(x, y, z, np.radians(yaw_deg))
        if movable and self._item == FIXED:
            self._item = len(self._parts)
        yield
        self._T_world_local, self._item = outer

    def box(self, foot: Xyz, size: Xyz, colour: Colour) -> None:
        """`foot` is the middle of its underside, which is left out if it rests on z = 0."""
        self._add(_CUBE[2 if foot[2] == 0 else 0 :] * size + foot, colour, Role.SOLID)

    def strut(self, start: Xyz, end: Xyz, width: float, colour: Colour) -> None:
        """A square bar in any direction."""
        along = np.subtract(end, start)
        across = unit(np.array([-along[1], along[0], 0.0])) if along[:2].any() else np.array([1.0, 0, 0])
        axes = np.array([across * width, unit(np.cross(along, across)) * width, along])
        self._add(_CUBE @ axes + start, colour, Role.SOLID)

    def lathe(self, foot: Xyz, profile: Sequence[Xy], colour: Colour, sides: int = 12) -> None:
        """A round, upright body from (radius, height) pairs, lowest first."""
        radii, heights = np.array(profile).T
        angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
        rings = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
        self.sheet(np.stack(rings, axis=-1) + foot, colour, Role.SOLID)

    def cylinder(self, foot: Xyz, radius: float, height: float, colour: Colour) -> None:
        self.lathe(foot, [(radius, 0), (radius, height), (0, height)], colour)

    def ball(self, foot: Xyz, radius: float, height: float, colour: Colour) -> None:
        outline = [(0, 0), (0.7, 0.14), (1, 0.45), (0.75, 0.82), (0, 1)]
        self.lathe(foot, [(radius * wide, height * high) for wide, high in outline], colour, sides=8)

    def sheet(self, grid: Floats | Sequence[Sequence[Xyz]], colour: Colour, role: Role = Role.SHEET) -> None:
        """The surface through an (n, m, 3) grid of points. A NaN point leaves a hole."""
        points = np.asarray(grid, dtype=float)
        self._add(points.reshape(-1, 3)[_grid_faces(*points.shape[:2])], colour, role)

    def level(self, low: Xy, high: Xy, z: float, colour: Colour, role: Role = Role.SHEET) -> None:
        """A horizontal rectangle between two corners."""
        z += PAINT_LIFT_M if role == Role.PAINT else 0
        self.sheet([[(x, y, z) for y in (low[1], high[1])] for x in (low[0], high[0])], colour, role)

    def fence(self, path: Sequence[Xy], bottom: float, top: float, colour: Colour, role: Role = Role.SHEET) -> None:
        """Upright sheets along a path."""
        self.sheet([[(x, y, bottom), (x, y, top)] for x, y in path], colour, role)

    def hall(self, length: float, width: float, height: float, floor: Colour = CONCRETE) -> None:
        """Floor, ceiling and four walls, with a corner at the origin."""
        self.level((0, 0), (length, width), 0, floor, Role.GROUND)
        self.level((0, 0), (length, width), height, WHITE)
        self.fence([(0, 0), (length, 0), (length, width), (0, width), (0, 0)], 0, height, PLASTER)

    def partition(self, start: Xy, end: Xy, height: float, doors: Sequence[float] = (), door_m: float = 1.0) -> None:
        """A thin inner wall, with a doorway centred at each of `doors`, in metres from `start`."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        edges = [0, *(door + side * door_m / 2 for door in doors for side in (-1, 1)), float(np.hypot(dx, dy))]
        with self.at(*start, float(np.degrees(np.arctan2(dy, dx)))):
            for index, (near, far) in enumerate(pairwise(edges)):
                bottom = DOOR_HEIGHT_M if index % 2 else 0
                self.box(((near + far) / 2, 0, bottom), (far - near, 0.14, height - bottom), PLASTER)

    def world(self, points_per_m2: float) -> World:
        triangles, colours, roles, items = zip(*self._parts, strict=True)
        counts = [len(part) for part in triangles]
        tints = self.rng.uniform(1 - TINT, 1 + TINT, (len(counts), 1))
        tinted: Array = np.clip(np.array(colours) * tints, 0, 255).astype(np.uint8)
        world = World(
            np.concatenate(triangles),
            tinted.repeat(counts, axis=0),
            np.repeat(roles, counts),
            np.repeat(items, counts),
            points_per_m2,
        )
        return world.only(world.areas_m2 > 0)

    def _add(self, triangles: Floats, colour: Colour, role: Role) -> None:
        self._parts.append((moved(self._T_world_local, triangles), colour, role, self._item))


@cache
def _grid_faces(rows: int, columns: int) -> Ints:
    cells = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    return np.reshape(cells + np.array([(0, columns, columns + 1), (0, columns + 1, 1)]), (-1, 3))
