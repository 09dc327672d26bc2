"""Point-cloud files made by other writers than the project's own."""

import io
import tempfile
from pathlib import Path

import laspy
import numpy as np
import pypcd4
import pytest
import trimesh


def cloud(count=300, seed=0):
    """Multiples of 1/8 m, which every format holds exactly."""
    return np.random.default_rng(seed).integers(-400, 400, (count, 3)) / 8


def pcd_header(count, data, fields="x y z", size="4 4 4", kind="F F F", repeat="1 1 1"):
    lines = f"FIELDS {fields}\nSIZE {size}\nTYPE {kind}\nCOUNT {repeat}\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}"
    return f"# .PCD v.7\nVERSION .7\n{lines}\nDATA {data}\n".encode()


def ply_header(count, encoding):
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex {count}\n{properties}end_header\n".encode()


def saved(save, *args, **kwargs):
    save(file := io.BytesIO(), *args, **kwargs)
    return file.getvalue()


def with_columns(points, *columns):
    return np.column_stack([points, *columns]).astype("<f4").tobytes()


def pypcd(points, encoding):
    columns = [np.arange(len(points)) % 32, *points.T, np.linspace(0, 0.1, len(points))]
    types = (np.uint16, np.float32, np.float32, np.float32, np.float64)
    return saved(pypcd4.PointCloud.from_points(columns, ("ring", "x", "y", "z", "t"), types).save, encoding)


def las(points, compress):
    data = laspy.create(point_format=6, file_version="1.4")
    data.header.scales = [0.125] * 3
    data.x, data.y, data.z = points.T
    return saved(data.write, do_compress=compress)


def e57(*scans):
    """Each scan is its points, or those with a quaternion (w first) and a translation."""
    pye57 = pytest.importorskip("pye57")
    with tempfile.TemporaryDirectory() as folder:
        with pye57.E57(path := f"{folder}/a.e57", "w") as file:
            for points, rotation, translation in (s if isinstance(s, tuple) else (s, None, None) for s in scans):
                names = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
                fields = dict(zip(names, np.array(points.T), strict=False))
                fields |= {name: fields[name].astype(np.int8) for name in names[3 : points.shape[1]]}
                file.write_scan_raw(fields, rotation=rotation, translation=translation)
        return Path(path).read_bytes()


def faces_first(points):
    faces = "element face 2\nproperty uchar flag\nproperty list uchar int vertex_indices\nelement vertex"
    header = ply_header(len(points), "binary_big_endian").replace(b"element vertex", faces.encode())
    return header + b"\1\3" + bytes(12) + b"\1\4" + bytes(16) + points.astype(">f4").tobytes()


def with_flag(points):
    rows = np.rec.fromarrays([np.ones(len(points), bool), *np.float32(points.T)])
    return pcd_header(len(points), "binary", "ok x y z", "1 4 4 4", "B F F F", "1 1 1 1") + rows.tobytes()


def mesh(points, encoding):
    return trimesh.Trimesh(points, [[0, 1, 2]], process=False).export(file_type="ply", encoding=encoding)


ENCODERS = {
    "ascii.pcd": lambda p: pcd_header(len(p), "ascii") + saved(np.savetxt, p, "%.3f"),
    "binary.pcd": lambda p: pypcd(p, pypcd4.Encoding.BINARY),
    "compressed.pcd": lambda p: pypcd(p, pypcd4.Encoding.BINARY_COMPRESSED),
    "ascii.ply": lambda p: ply_header(len(p), "ascii") + saved(np.savetxt, p, "%.3f"),
    "big_endian.ply": lambda p: ply_header(len(p), "binary_big_endian") + p.astype(">f4").tobytes(),
    "flagged.pcd": with_flag,
    "untyped.pcd": lambda p: f"FIELDS x y z\nPOINTS {len(p)}\nDATA binary\n".encode() + p.astype("<f4").tobytes(),
    "faces_first.ply": faces_first,
    "scan.e57": e57,
    "plain.las": lambda p: las(p, False),
    "packed.LAZ": lambda p: las(p, True),
    "rows.npy": lambda p: saved(np.save, np.column_stack([p, p[:, 0]])),
    "fortran.npy": lambda p: saved(np.save, np.asfortranarray(p)),
    "transposed.npy": lambda p: saved(np.save, p.T.copy()),
    "named.npy": lambda p: saved(np.save, np.rec.fromarrays(p.T[::-1], names="z,y,x")),
}
# With no header, a cut between two points leaves a valid file.
HEADERLESS = {
    "kitti.bin": lambda p: with_columns(p, np.linspace(0, 1, len(p))),
    "sweep.pcd.bin": lambda p: with_columns(p, np.arange(len(p)) % 255, np.arange(len(p)) % 32),
    "renamed_nuscenes.bin": lambda p: with_columns(p, np.arange(len(p)) % 255, np.arange(len(p)) % 32),
    "plain.xyz": lambda p: saved(np.savetxt, p, "%.3f"),
}
MESHES = {"mesh.ply": lambda p: mesh(p, "binary"), "ascii_mesh.ply": lambda p: mesh(p, "ascii")}
ALL = ENCODERS | HEADERLESS | MESHES


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
