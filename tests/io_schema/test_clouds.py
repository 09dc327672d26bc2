"""Point-cloud files: what is saved is read back, in every format."""

import struct
import tempfile
import tracemalloc
from pathlib import Path

import lzf
import numpy as np
import pytest
from cloud_files import ALL, ENCODERS, cloud, pcd_header, put, saved

from io_schema.clouds import WRITABLE_SUFFIXES, open_cloud, pcd_compressed, read_cloud, write_cloud
from io_schema.clouds.source import PIECE_POINTS
from io_schema.errors import InputError

UTM = np.array([513_748.0, 5_403_125.0, 290.0])


@pytest.mark.parametrize("name", ALL)
def test_files_of_other_writers_are_read_exactly_and_repeatably(tmp_path, name):
    points = cloud()
    opened = open_cloud(put(tmp_path / name, ALL[name](points)))
    assert opened.count == len(points)
    for result in (opened.read(), np.concatenate(list(opened)), np.concatenate(list(opened))):
        np.testing.assert_array_equal(result, points)


@pytest.mark.parametrize("name", ["ascii.pcd", "binary.pcd", "compressed.pcd", "packed.LAZ", "fortran.npy"])
def test_a_large_file_comes_in_pieces(tmp_path, name):
    points = cloud(PIECE_POINTS + 1000)
    pieces = list(open_cloud(put(tmp_path / name, ALL[name](points))))
    assert max(map(len, pieces)) <= PIECE_POINTS
    np.testing.assert_array_equal(np.concatenate(pieces), points)


def test_streaming_holds_a_few_pieces_at_most(tmp_path):
    count = 20 * PIECE_POINTS
    opened = open_cloud(put(tmp_path / "map.pcd", pcd_header(count, "binary") + bytes(12 * count)))
    tracemalloc.start()
    assert sum(map(len, opened)) == count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 12 * PIECE_POINTS


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
@pytest.mark.parametrize("seed", range(4))
def test_utm_points_survive_writing(tmp_path, suffix, seed):
    random = np.random.default_rng(seed)
    points = UTM + random.normal(size=(1 + 37 * seed, 3)) * 10.0**seed
    write_cloud(path := tmp_path / f"cloud{suffix}", points)
    np.testing.assert_allclose(read_cloud(path), points, rtol=0, atol=1e-4)


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npy"])
def test_float32_and_missing_returns_survive_writing(tmp_path, suffix):
    points = np.array([[0.1, 2, 3], [np.nan, np.nan, np.nan], [np.inf, 0, 0]], np.float32)
    write_cloud(path := tmp_path / f"cloud{suffix}", points)
    np.testing.assert_array_equal(read_cloud(path), points, strict=True)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = put(tmp_path / "cloud.las", b"old")
    with pytest.raises(InputError, match="not finite"):
        write_cloud(path, np.full((1, 3), np.nan))
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("seed", range(30))
def test_any_pcd_field_layout(tmp_path, seed):
    random = np.random.default_rng(seed)
    fields = [(axis, random.choice(["f4", "f8", "i2"]), 1) for axis in ("X", "y", "z")]
    fields += [("_", random.choice(["u1", "u2", "f8"]), random.integers(1, 5)) for _ in range(random.integers(4))]
    fields = [fields[i] for i in random.permutation(len(fields))]
    points = cloud(50, seed) * 8
    by_name = dict(zip("Xyz", points.T, strict=True))
    columns = [np.resize(by_name.get(name, 7), (50, repeat)).astype(code) for name, code, repeat in fields]
    planes = b"".join(column.tobytes() for column in columns)
    packed = lzf.compress(planes, 2 * len(planes))
    bodies = {
        "ascii": saved(np.savetxt, np.hstack(columns), "%g", "\t", " \r\n"),
        "binary": np.hstack([column.view(np.uint8) for column in columns]).tobytes() + bytes(4000),
        "binary_compressed": struct.pack("<II", len(packed), len(planes)) + packed,
    }
    words = zip(*((name, code[1], code[0], str(repeat)) for name, code, repeat in fields), strict=True)
    header = [" ".join(line) for line in words]
    for data, body in bodies.items():
        np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.pcd", pcd_header(50, data, *header) + body)), points)


@pytest.mark.parametrize("part_bytes", [40, 1000, 20_000])
def test_a_compressed_body_unpacks_in_parts(tmp_path, monkeypatch, part_bytes):
    monkeypatch.setattr(pcd_compressed, "WHOLE_BYTES", 0)
    monkeypatch.setattr(pcd_compressed, "PART_BYTES", part_bytes)
    noise = np.random.default_rng(1).normal(size=(600, 3)).astype(np.float32)
    points = np.vstack([noise, np.zeros((500, 3)), noise, cloud(1000)])
    np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.pcd", ENCODERS["compressed.pcd"](points))), points)


@pytest.mark.parametrize(
    "content",
    [
        "1.5 2 3\n4 5 -6",
        "\ufeffx,y,z\r\n1.5,2,3\r\n,,\r\n4,5,-6\r\n",
        "Vermessung Süd;;\n\nX (m);Y (m);Z (m)\n1,5;2;3\n4;5;-6\n".encode("cp1252"),
        "x\ty\tz\r\n1.5\t2\t3\r\n4\t5\t-6\r\n".encode("utf-16"),
        '"z","label","x","y"\n"3","a, b","1.5","2"\n"-6","","4","5"\n',
        'x,y,z,label\n1.5,2,3,"two\nlines"\n4,5,-6,6" pipe\n',
        ",x,y,z\n0,1.5,2,3\n1,4,5,-6\n",
        "//X Y Z Intensity\n2\n1.5 2 3 9\n# a remark\n4 5 -6 9\n",
        "point,easting,northing,elevation\nP1,1.5,2,3\nP2,4,5,-6\n",
        "1,5 2,0 3,0\n4,0 5,0 -6,0\n",
    ],
)
def test_text_as_people_save_it(tmp_path, content):
    np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.csv", content)), [[1.5, 2, 3], [4, 5, -6]])


def test_a_folder_of_tiles_is_one_map(tmp_path):
    points = cloud()
    for name, part in zip(["a/compressed.pcd", "b/plain.las", "plain.xyz"], np.split(points, 3), strict=True):
        put(tmp_path / name, ALL[Path(name).name](part))
    put(tmp_path / "empty.pcd", pcd_header(0, "binary"))
    put(tmp_path / "README.txt", "Surveyed in May.")
    put(tmp_path / "._plain.las", b"Finder's notes")
    opened = open_cloud(tmp_path)
    assert opened.count == len(points)
    np.testing.assert_array_equal(np.concatenate(list(opened)), points)
    with pytest.raises(InputError, match="limit of 250"):
        opened.read(max_points=250)
    put(tmp_path / "lost.pcd", b"")
    with pytest.raises(InputError, match=r"lost\.pcd: the file is empty"):
        open_cloud(tmp_path)


def test_text_is_decoded_once(tmp_path):
    opened = open_cloud(path := put(tmp_path / "a.xyz", "1 2 3\n"))
    first = list(opened)
    path.unlink()
    np.testing.assert_array_equal(list(opened), first)


def test_text_is_decoded_again_without_a_temporary_folder(tmp_path, monkeypatch):
    opened = open_cloud(put(tmp_path / "a.xyz", "1 2 3\n"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    np.testing.assert_array_equal([list(opened), list(opened)], [[[[1, 2, 3]]]] * 2)
