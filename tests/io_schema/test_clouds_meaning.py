"""Files whose numbers are easy to read and to misread: layouts, units, flags and poses."""

import struct
import warnings
from concurrent.futures import ThreadPoolExecutor

import laspy
import numpy as np
import pyproj
import pytest
from cloud_files import cloud, e57, pcd_header, ply_header, put, saved, with_columns
from commands import SAMPLE
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

from io_schema.clouds import open_cloud, read_cloud
from io_schema.clouds.source import PIECE_POINTS
from io_schema.errors import InputError

SWEEP = read_cloud(SAMPLE / "scenarios/000000/lidar.pcd")[:12_000]
ZEROS, INTENSITIES = np.zeros(len(SWEEP)), np.random.default_rng(0).random(len(SWEEP))
NORMALS = SWEEP / np.linalg.norm(SWEEP, axis=1, keepdims=True)
US_FOOT_M = 1200 / 3937


@pytest.mark.parametrize(
    "content",
    [
        with_columns(SWEEP, ZEROS + 1, INTENSITIES, ZEROS, ZEROS, ZEROS),
        with_columns(SWEEP, INTENSITIES, NORMALS, INTENSITIES),
        with_columns(SWEEP + 100),
        with_columns(SWEEP + 100, INTENSITIES, INTENSITIES, INTENSITIES),
        with_columns(SWEEP, INTENSITIES, np.linspace(0, 0.1, len(SWEEP))),
        np.column_stack([SWEEP + 100, INTENSITIES]).tobytes(),
        np.ones(20, np.float32).tobytes(),
    ],
    ids=["padded", "normals", "xyz", "colours", "times", "float64", "either"],
)
def test_a_bin_file_of_another_layout_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"KITTI.*nuScenes"):
        read_cloud(put(tmp_path / "a.bin", content))


@pytest.mark.parametrize("columns", [[INTENSITIES], [ZEROS], [255 * INTENSITIES, np.arange(len(SWEEP)) % 32]])
def test_a_bin_file_in_the_order_of_the_beams_is_read(tmp_path, columns):
    np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.bin", with_columns(SWEEP, *columns))), SWEEP)


@pytest.mark.parametrize(
    ("count", "arrange"),
    [
        (50, lambda p: p.T.copy()),
        (1920, lambda p: p.T.reshape(3, 60, 32)),
        (1920, lambda p: np.vstack([p.T, p.T[:1]]).reshape(1, 4, 16, 120)),
        (1920, lambda p: np.asfortranarray(p.T.reshape(3, 60, 32))),
        (1920, lambda p: p.reshape(3, 640, 3)),
        (1920, lambda p: np.hstack([p, p, p]).reshape(16, 120, 9)),
        (3, lambda p: np.hstack([p, p[:, :1]])),
    ],
)
def test_an_array_gives_its_points_whichever_axis_holds_them(tmp_path, count, arrange):
    points = read_cloud(put(tmp_path / "a.npy", saved(np.save, arrange(cloud(count)))))
    assert sorted(points.tolist()) == sorted(cloud(count).tolist())


@pytest.mark.parametrize("word", ["-nan(ind)", "nan(snan)", "1.#QNAN", "-1.#IND00", "1.#INF00"])
def test_windows_words_for_no_number_are_no_point(tmp_path, word):
    content = pcd_header(2, "ascii") + f"1 2 3\n4 5 {word}\n".encode()
    np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.pcd", content)), [[1, 2, 3], [4, 5, np.nan]])


@pytest.mark.parametrize(("name", "header"), [("a.pcd", pcd_header(1, "ascii")), ("a.ply", ply_header(1, "ascii"))])
@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (b"513748.12 5403125.5 289.92\n", np.float32([[513748.125, 5403125.5, 289.92]])),
        (b"513748.101 5403125.372 289.92\n", np.float64([[513748.101, 5403125.372, 289.92]])),
    ],
)
def test_text_that_is_declared_float32_comes_so_unless_it_is_finer(tmp_path, name, header, row, expected):
    opened = open_cloud(put(tmp_path / name, header + row))
    for (piece,) in (opened, opened):
        np.testing.assert_array_equal(piece, expected, strict=True)


def test_reading_text_in_threads_leaves_the_warning_filters_alone(tmp_path):
    path = put(tmp_path / "a.csv", "x,y,z\n" + "1,2,3\n" * 20_000)
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(4) as pool:
        before = list(warnings.filters)
        assert [len(points) for points in pool.map(read_cloud, [path] * 24)] == [20_000] * 24
        assert warnings.filters == before
        with pytest.raises(InputError, match="line 3"):
            read_cloud(put(path, "x,y,z\n1,2,3\n#N/A,2,3\n"))


def las_file(points, version="1.4", vlrs=(), evlrs=(), withheld=False, compress=False):
    data = laspy.create(point_format=6 if version == "1.4" else 0, file_version=version)
    data.header.scales = [0.125] * 3
    data.x, data.y, data.z = points.T
    data.withheld = np.broadcast_to(withheld, len(points)).astype(np.uint8)
    data.vlrs.extend(vlrs)
    data.evlrs = VLRList(evlrs) if evlrs else None
    return saved(data.write, do_compress=compress)


def wkt(name, version="WKT1_GDAL"):
    return [WktCoordinateSystemVlr(pyproj.CRS(name).to_wkt(version))]


def geo_keys(**keys):
    codes = {"model": 1024, "geographic": 2048, "projected": 3072, "unit": 3076, "vertical_unit": 4099}
    entries = [number for name, value in keys.items() for number in (codes[name], 0, 1, value)]
    return [laspy.VLR("LASF_Projection", 34735, "", struct.pack(f"<{len(entries) + 4}H", 1, 1, 0, len(keys), *entries))]


@pytest.mark.parametrize(
    ("options", "unit_m"),
    [
        ({"vlrs": wkt("EPSG:32632")}, 1),
        ({"vlrs": wkt("EPSG:2263")}, US_FOOT_M),
        ({"evlrs": wkt("EPSG:2263", "WKT2_2019"), "compress": True}, US_FOOT_M),
        ({"vlrs": wkt("EPSG:26918+6360")}, [1, 1, US_FOOT_M]),
        ({"vlrs": geo_keys(model=1, projected=2263), "version": "1.2"}, US_FOOT_M),
        ({"vlrs": geo_keys(model=1, geographic=4269, projected=32767, unit=9002), "version": "1.2"}, 0.3048),
        ({"vlrs": geo_keys(model=1, unit=9003, vertical_unit=9001), "version": "1.2"}, [US_FOOT_M, US_FOOT_M, 1]),
        ({"vlrs": [WktCoordinateSystemVlr("the site's grid")]}, 1),
    ],
)
def test_a_las_file_comes_in_metres(tmp_path, options, unit_m):
    points = read_cloud(put(tmp_path / "a.las", las_file(cloud(), **options)))
    np.testing.assert_allclose(points, cloud() * unit_m, rtol=1e-12)


@pytest.mark.parametrize(
    ("vlrs", "unit"),
    [
        (wkt("EPSG:4326"), "degrees"),
        (geo_keys(model=2, geographic=4326), "degrees"),
        ([WktCoordinateSystemVlr('PROJCS["cut",UNIT["Foot_US"')], "feet"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_named(tmp_path, vlrs, unit):
    with pytest.raises(InputError, match=unit):
        read_cloud(put(tmp_path / "a.las", las_file(cloud(), vlrs=vlrs)))


@pytest.mark.parametrize("version", ["1.2", "1.4"])
def test_withheld_points_are_deleted(tmp_path, version):
    content = las_file(cloud(), version, withheld=np.arange(300) % 3 > 0)
    np.testing.assert_array_equal(read_cloud(put(tmp_path / "a.las", content)), cloud()[::3])


def test_each_scan_of_an_e57_file_is_moved_by_its_pose(tmp_path):
    first, second, invalid = cloud(PIECE_POINTS + 50), cloud(40, 1), np.arange(40) % 2
    quarter_turn, site = np.array([1, 0, 0, 1]) / np.sqrt(2), np.array([513_748.001, 5_403_125.002, 290])
    path = put(tmp_path / "a.e57", e57(first, (np.column_stack([second, invalid]), quarter_turn, site)))
    pieces = list(open_cloud(path))
    assert max(map(len, pieces)) <= PIECE_POINTS
    turned = second[::2, [1, 0, 2]] * [-1, 1, 1] + site
    np.testing.assert_allclose(np.concatenate(pieces), np.vstack([first, turned]), rtol=0, atol=1e-6)


def test_spherical_e57_points_become_cartesian(tmp_path):
    pye57 = pytest.importorskip("pye57")
    lib, rows = pye57.libe57, {"sphericalRange": [2, 4], "sphericalAzimuth": [np.pi / 2, 0]}
    rows["sphericalElevation"] = [0, np.pi / 6]
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        image, (columns, buffers) = file.image_file, file.make_buffers(rows, 2)
        prototype, scan = lib.StructureNode(image), lib.StructureNode(image)
        for name, values in rows.items():
            prototype.set(name, lib.FloatNode(image, 0.0))
            columns[name][:] = values
        scan.set("points", points := lib.CompressedVectorNode(image, prototype, lib.VectorNode(image, True)))
        file.data3d.append(scan)
        writer = points.writer(buffers)
        writer.write(2)
        writer.close()
    np.testing.assert_allclose(read_cloud(tmp_path / "a.e57"), [[0, 2, 0], [np.sqrt(12), 0, 2]], atol=1e-12)
