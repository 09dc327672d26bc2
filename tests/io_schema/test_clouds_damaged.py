"""Point-cloud files that are cut, damaged or lying are refused in one line."""

import struct
import subprocess
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest
from cloud_files import ALL, ENCODERS, HEADERLESS, MESHES, cloud, las, pcd_header, ply_header, put, saved

from io_schema.clouds import read_cloud
from io_schema.errors import InputError


@pytest.mark.parametrize("name", ENCODERS | MESHES)
def test_a_cut_file_is_refused_or_has_lost_no_point(tmp_path, name):
    points = cloud(70)
    content = ALL[name](points)
    cuts = {*np.random.default_rng(0).integers(len(content), size=60), *range(len(content) - 30, len(content)), 0}
    refused = 0
    for cut in cuts:
        try:
            np.testing.assert_array_equal(read_cloud(put(tmp_path / name, content[:cut])), points)
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("name", HEADERLESS)
@pytest.mark.parametrize("lost_bytes", [2, 4, 9])
def test_a_headerless_file_cut_inside_a_point_is_refused(tmp_path, name, lost_bytes):
    with pytest.raises(InputError, match="cut short"):
        read_cloud(put(tmp_path / name, ALL[name](cloud())[:-lost_bytes]))


@pytest.mark.parametrize("name", ALL)
def test_random_damage_gives_points_or_one_line(tmp_path, name):
    random, content = np.random.default_rng(0), ALL[name](cloud(70))
    for _ in range(60):
        damaged = bytearray(content)
        damaged[random.integers(min(len(content), 500))] = random.integers(256)
        try:
            assert read_cloud(put(tmp_path / name, bytes(damaged))).shape[1] == 3
        except InputError as error:
            assert name in str(error)
            assert "\n" not in str(error)


def lying_las(offset, layout, value, compress=False):
    content = bytearray(las(cloud(), compress))
    struct.pack_into(layout, content, offset, value)
    return bytes(content)


def lying_npy(count):
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, 3)}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(120)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with an address-space limit")
def test_lying_headers_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    files = [put(tmp_path / "records.las", lying_las(100, "<I", 2**32 - 1))]
    files += [put(tmp_path / "wide.pcd", pcd_header(1, "binary", "x y z _", "4 4 4 8", "F F F F", f"1 1 1 {10**12}"))]
    files += [
        put(tmp_path / "bomb.pcd", pcd_header(3 * 10**8, "binary_compressed") + struct.pack("<IIQ", 8, 36 * 10**8, 0))
    ]
    laz = las(cloud(), True)
    chunk_table = struct.unpack_from("<q", laz, laspy.open(laz).header.offset_to_point_data)[0]
    files += [put(tmp_path / "chunks.laz", lying_las(chunk_table + 4, "<I", 2**32 - 1, True))]
    for count in (10**9, 10**12):
        files += [
            put(tmp_path / f"{count}{data}.pcd", pcd_header(count, data) + b"1 2 3\n") for data in ("ascii", "binary")
        ]
        files += [
            put(tmp_path / f"{count}{form}.ply", ply_header(count, form)) for form in ("ascii", "binary_little_endian")
        ]
        files += [put(tmp_path / f"{count}.la{end}", lying_las(247, "<Q", count, end == "z")) for end in "sz"]
        files += [put(tmp_path / f"{count}.npy", lying_npy(count))]
    program = """if True:
        import os, resource, sys
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        from io_schema.clouds import read_cloud
        from io_schema.errors import InputError
        for path in sys.argv[1:]:
            try:
                read_cloud(path)
            except InputError as error:
                print(error)
    """
    run = subprocess.run([sys.executable, "-c", program, *files], capture_output=True, text=True, check=True)
    assert [Path(line.partition(": ")[0]) for line in run.stdout.splitlines()] == files


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pcd", pcd_header(1, "binary") + cloud(2).astype("f4").tobytes(), "more than the 1 points"),
        ("a.pcd", pcd_header(1, "ascii") + b"1 2 3\n4 5 6\n", "more than the 1 points"),
        ("a.pcd", pcd_header(0, "binary"), "no points"),
        ("a.pcd", pcd_header(1, "ascii", "x y i") + b"1 2 3\n", "expected fields x, y and z"),
        ("a.bin", cloud(400).astype("f4").tobytes(), "KITTI"),
        ("a.npy", saved(np.save, np.array([[{}] * 3])), "array of numbers"),
        ("a.rcp", b"ReCap", "suffixes .pcd"),
        ("a.pcd", pcd_header(1, "ascii", kind="F F B") + b"1 2 3\n", "one number for z"),
        ("a.npy", saved(np.save, np.ones((3, 8))), "cannot tell which axis"),
        ("a.npy", saved(np.save, np.ones((64, 512))), "cannot tell which axis"),
        ("a.npy", saved(np.save, np.ones((2, 3, 50))), "cannot tell which axis"),
        ("a.csv", "x,y,z\nn/a,2,3\n4,5,6\n", "line 2"),
        ("a.csv", "x,y,z\n#N/A,2,3\n4,5,6\n", "line 2"),
        ("a.csv", "1;2;3\n# a remark\n#DIV/0!;5;6\n7;8;9\n", "line 3"),
        ("a.csv", 'x,y,z,label\n1,2,3,"a\n4,5,6,b\n7,8,9,c\n', "line 2: expected a closing quote"),
        ("a.xyz", "1 2 3\n\n4 5 6\n7 8\n1 2 3\n", "line 4"),
        ("a.csv", "id,a,b,c\n1,2,3,4\n", "named x, y and z"),
        ("a.csv", "lat,lon,alt\n48.1,11.5,520\n", "in metres"),
        ("a.csv", "x (mm),y (mm),z (mm)\n1,2,3\n", "in metres"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_cloud(put(tmp_path / name, content))
