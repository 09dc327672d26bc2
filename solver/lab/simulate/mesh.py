"""The user's own mesh as a world."""

from pathlib import Path
from typing import Literal

import numpy as np

from io_schema.mesh import read_mesh
from solver.arrays import Bools, Floats, Ints
from solver.lab.simulate.builder import PLASTER, TINT
from solver.lab.simulate.conditions import SimulationError
from solver.lab.simulate.world import FIXED, Role, World, placement

POINTS_PER_M2 = 400.0  # one every 5 cm
USUAL_MOST_POINTS = 10_000_000  # a large mesh is sampled more thinly
TALLEST_M = 1000  # taller than any site, and lower than any room in millimetres
STEEPEST_GROUND_DEG = 20.0
FURNITURE_M = 3.0  # a closed body no larger than this is loose, and nothing stands on it


def load_world(path: Path, up: Literal["y", "z"] | None = None) -> World:
    """The mesh is in metres. Its frame is the map's, once a mesh with y up has been turned about x to have z up."""
    vertices, faces = read_mesh(path)
    if up == "y" or (up is None and path.suffix.lower() == ".glb"):  # glTF prescribes y up
        vertices = vertices[:, [0, 2, 1]] * (1, -1, 1)
    if (height := np.ptp(vertices[:, 2])) > TALLEST_M:
        raise SimulationError(
            f"{path}: {height:,.0f} m tall, and the limit is {TALLEST_M:,} m: is the place in metres?"
        )
    origin = np.round((vertices.min(axis=0) + vertices.max(axis=0)) / 2)
    bodies, closed = _bodies(faces)
    by_body = np.argsort(bodies, kind="stable")
    triangles, bodies = (vertices - origin)[faces[by_body]], bodies[by_body]
    volumes = np.bincount(bodies, np.linalg.det(triangles))
    inside_out = (closed & (volumes < 0))[bodies]
    triangles[inside_out] = triangles[inside_out, ::-1]

    low, high = _bounds(triangles, bodies)
    # A closed body that spans nearly the whole mesh is the room itself, and the robot belongs inside it.
    solid = closed & ((high - low) < 0.9 * np.ptp(vertices, axis=0)).any(axis=1)
    loose = solid & ((high - low).max(axis=1) <= FURNITURE_M)
    tints = np.random.default_rng(0).uniform(1 - 4 * TINT, 1, (len(closed), 1))
    world = World(
        triangles,
        (tints * PLASTER).astype(np.uint8)[bodies],
        np.where(solid[bodies], Role.SOLID, Role.SHEET),
        np.where(loose[bodies], bodies, FIXED),
        POINTS_PER_M2,
        placement(origin[0], origin[1], origin[2], 0),
        "mesh",
    )
    upward = np.where(solid[bodies], world.normals[:, 2], np.abs(world.normals[:, 2]))
    world.roles[(upward > np.cos(np.radians(STEEPEST_GROUND_DEG))) & ~loose[bodies]] = Role.GROUND
    return world.with_density(min(POINTS_PER_M2, USUAL_MOST_POINTS / float(world.areas_m2.sum())))


def _bodies(faces: Ints) -> tuple[Ints, Bools]:
    """The connected body that each face belongs to, and whether each body is closed."""
    from trimesh import graph

    neighbours = graph.face_adjacency(faces)  # type: ignore[no-untyped-call]
    bodies = graph.connected_component_labels(neighbours, node_count=len(faces))  # type: ignore[no-untyped-call]
    open_edges = 3 - np.bincount(neighbours.ravel(), minlength=len(faces))
    return bodies, np.bincount(bodies, open_edges) == 0


def _bounds(triangles: Floats, sorted_bodies: Ints) -> tuple[Floats, Floats]:
    starts = np.unique(sorted_bodies, return_index=True)[1]
    return np.minimum.reduceat(triangles.min(axis=1), starts), np.maximum.reduceat(triangles.max(axis=1), starts)
