"""Reads a triangle mesh."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from io_schema.errors import InputError

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".off", ".glb")


def read_mesh(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Vertices (n, 3) and faces (m, 3). A scene's parts are put in their places, and equal vertices are merged."""
    import trimesh

    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path}: expected a mesh with one of the suffixes {' '.join(MESH_SUFFIXES)}")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        parts = trimesh.load_mesh(path, process=False, skip_materials=True)
        mesh = trimesh.Trimesh(parts.vertices, parts.faces)  # without the normals and textures that split vertices
        mesh.remove_unreferenced_vertices()
    except Exception as error:  # trimesh lets whatever a damaged file causes pass through
        raise InputError(f"{path}: not a readable mesh: {error}") from error
    if not len(mesh.faces) or not mesh.area > 0:
        raise InputError(f"{path}: holds no triangles; scans are cast against a mesh, and a point cloud will not do")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)
