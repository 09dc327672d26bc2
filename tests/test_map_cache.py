"""The map cache: the same answers, and never a stale or damaged map."""

import gc
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from commands import SAMPLE, solver
from numba.core.dispatcher import Dispatcher
from places import map_of, outcome, samples_of

from io_schema.clouds import open_cloud, read_cloud
from solver import Localizer, MapCache, SolverError
from solver.arrays import Floats
from solver.map_cache.folder import MOST_MAPS, ample_bytes
from solver.map_cache.sealed import read_sealed, write_sealed
from solver.map_cache.tree import flattened, rebuilt
from solver.runner import run
from solver.sweep.maps.prepared import prepare_map

SAMPLE_MAP, SAMPLE_SCAN = SAMPLE / "map/prior_map.pcd", SAMPLE / "scenarios/000000/lidar.pcd"


@pytest.fixture
def room():
    return map_of("room_small")[::4].copy()


@pytest.fixture
def builds(monkeypatch):
    """Gains an item each time that a map is prepared."""
    calls = []
    monkeypatch.setattr("solver.localizer.prepare_map", lambda *given: calls.append(1) or prepare_map(*given))
    return calls


def contents(localizer):
    arrays = []
    return flattened(localizer.place, arrays), [(each.dtype, each.shape, each.tobytes()) for each in arrays]


def signatures():
    return sum(len(each.signatures) for each in gc.get_objects() if type(each).__base__ is Dispatcher)


def test_a_kept_map_gives_the_same_answers_from_the_same_kernels(tmp_path, room, builds):
    scans = [sample.scan for sample in samples_of("room_small", 3)]
    first = MapCache(tmp_path).localizer(room)
    answers, compiled = [outcome(first.locate(scan)) for scan in scans], signatures()
    second = MapCache(tmp_path).localizer(np.array_split(room, 3))
    assert len(builds) == 1
    assert contents(second) == contents(first)
    shutil.rmtree(tmp_path)
    assert [outcome(second.locate(scan)) for scan in scans] == answers
    assert signatures() == compiled > 0


def test_a_map_that_changed_is_prepared_again_though_its_size_and_time_did_not(tmp_path, room):
    cache, path = MapCache(tmp_path / "cache"), tmp_path / "map.npy"
    for points in (room, room + 5):
        np.save(path, points)
        os.utime(path, (1, 1))
        assert contents(cache.localizer(open_cloud(path))) == contents(cache.localizer(points))
        assert contents(cache.localizer(points)) == contents(Localizer(points))


def test_a_map_that_changes_while_it_is_prepared_is_not_kept(tmp_path, room, monkeypatch):
    monkeypatch.setattr("solver.localizer.prepare_map", lambda _, *rest: prepare_map(np.add(room, 1, out=room), *rest))
    MapCache(tmp_path).localizer(room)
    assert [*tmp_path.iterdir()] == []


def test_another_up_or_other_code_is_prepared_again(tmp_path, room, builds, monkeypatch):
    for up in (None, np.array([0.0, 1, 0])) * 2:
        MapCache(tmp_path).localizer(room, up)
    assert len(builds) == 2
    monkeypatch.setattr("solver.map_cache.folder.code_key", lambda: b"another version")
    MapCache(tmp_path).localizer(room)
    assert (len(builds), len([*tmp_path.iterdir()])) == (3, 2)


@pytest.mark.parametrize(("world", "repeats"), [("room_small", 10), ("warehouse_small", 1), ("forest", 1)])
def test_an_ample_budget_thins_nothing(world, repeats):
    unlimited = Localizer(points := np.tile(map_of(world), (repeats, 1)))
    assert contents(Localizer(points, None, ample_bytes(unlimited))) == contents(unlimited)


def test_a_budget_counts_only_where_it_may_thin_the_map(tmp_path, builds):
    points, cache = read_cloud(SAMPLE_MAP), MapCache(tmp_path)
    whole, *_ = (cache.localizer(points, None, budget) for budget in (None, 10**9, 10**10))
    assert len(builds) == 1
    thinned, _ = (cache.localizer(points, None, 3 * 10**6) for _ in range(2))
    assert len(builds) == 2
    assert thinned.place.voxel_m > whole.place.voxel_m == cache.localizer(points).place.voxel_m


def flipped(data, share):
    at = round(share * (len(data) - 1))
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    "damaged",
    [
        *(lambda data, share=share: flipped(data, share) for share in (0, 0.5, 0.9999, 1)),
        *(lambda data, end=end: data[:end] for end in (0, 5, -1)),
        lambda data: bytes(len(data)),
    ],
)
def test_a_damaged_file_is_replaced(tmp_path, room, builds, damaged):
    expected = contents(MapCache(tmp_path).localizer(room))
    (path,) = tmp_path.iterdir()
    path.write_bytes(damaged(path.read_bytes()))
    assert contents(MapCache(tmp_path).localizer(room)) == contents(MapCache(tmp_path).localizer(room)) == expected
    assert len(builds) == 2


def test_the_file_of_another_map_does_not_pass_under_this_name(tmp_path, room, builds):
    for points in (room, room + 1):
        MapCache(tmp_path).localizer(points)
    shutil.copy(*tmp_path.iterdir())
    for points in (room, room + 1):
        MapCache(tmp_path).localizer(points)
    assert len(builds) == 3


def test_writers_at_the_same_time_leave_one_whole_file(tmp_path, room, builds, caplog):
    with ThreadPoolExecutor(4) as pool:
        first, *_ = pool.map(MapCache(tmp_path).localizer, [room] * 4)
    builds.clear()
    assert contents(MapCache(tmp_path).localizer(room)) == contents(first)
    assert (builds, len([*tmp_path.iterdir()]), caplog.text) == ([], 1, "")


def test_it_keeps_the_maps_used_last_and_all_that_is_not_its_own(tmp_path, room, builds):
    others = {tmp_path / name for name in ("solver-notes.map", "site.map", "download.partial")}
    for path in (*others, tmp_path / f"solver-{'0' * 32}.01234567.partial"):
        path.touch()
    for shift in range(MOST_MAPS + 2):
        for path in tmp_path.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 100))
        for points in (room, room + shift):
            MapCache(tmp_path).localizer(points)
    assert len(builds) == MOST_MAPS + 2
    assert others < {*tmp_path.iterdir()}
    assert [path.suffix for path in {*tmp_path.iterdir()} - others] == [".map"] * MOST_MAPS


@pytest.mark.parametrize("points", [np.zeros((5, 2)), np.ones((5, 3)), iter([np.ones((500, 3))])])
def test_a_bad_map_is_refused_as_without_a_cache(tmp_path, points):
    with pytest.raises(SolverError, match="the map"):
        MapCache(tmp_path).localizer(points)


class Leaves(NamedTuple):
    arrays: list[Floats]
    others: dict[str, object]


def test_every_kind_of_leaf_keeps_its_type(tmp_path):
    square = np.arange(6.0).reshape(2, 3)
    tree = Leaves([square, square.T, np.empty((0, 3), np.int16)], {"a": (np.float32(0.1), np.inf, None, True, "m")})
    write_sealed(tmp_path / "file", b"key", flattened(tree, arrays := []), arrays)
    back = rebuilt(Leaves, *read_sealed(tmp_path / "file", b"key"))
    assert repr(back) == repr(tree)
    assert back.arrays[1].flags.f_contiguous
    assert all(each.flags.writeable and each.flags.aligned for each in back.arrays)


def test_solve_writes_the_same_bytes_with_and_without_it(tmp_path, builds):
    for name, words in {"none": [], "first": ["--map-cache", tmp_path], "second": ["--map-cache", tmp_path]}.items():
        solver("solve", SAMPLE, "--out", tmp_path / name, *words)
    assert len(builds) == 2
    assert len({path.read_bytes() for path in tmp_path.glob("*/predictions.json")}) == 1
    records = [json.loads(path.read_text()) for path in tmp_path.glob("*/run.json")]
    assert len({str((record["map_points"], record["constants"])) for record in records}) == 1


def test_locate_and_track_share_it(tmp_path, builds):
    solver("locate", SAMPLE_MAP, SAMPLE_SCAN, "--map-cache", tmp_path / "cache")
    (path,) = (tmp_path / "cache").iterdir()
    os.utime(path, (1, 1))
    before = path.stat()
    (sweeps := tmp_path / "sweeps").mkdir()
    shutil.copy(SAMPLE_SCAN, sweeps)
    solver("track", SAMPLE_MAP, sweeps, "--out", tmp_path / "out", "--map-cache", tmp_path / "cache")
    assert path.stat().st_ino == before.st_ino
    assert path.stat().st_mtime > before.st_mtime


def test_a_little_more_or_less_free_memory_does_not_defeat_it(tmp_path, builds, monkeypatch):
    counts = []
    for free_bytes in (3_000_000, 2_900_000, 3_100_000, 6_000_000):
        monkeypatch.setattr(run, "memory_budget", lambda _, free_bytes=free_bytes: run.PROGRAM_BYTES + free_bytes)
        solver("locate", SAMPLE_MAP, SAMPLE_SCAN, "--map-cache", tmp_path)
        counts.append(len(builds))
    assert counts == [1, 1, 1, 2]


def test_a_folder_that_cannot_be_written_costs_only_a_warning(tmp_path, caplog):
    Path(tmp_path, "file").touch()
    assert "confident" in solver("locate", SAMPLE_MAP, SAMPLE_SCAN, "--map-cache", tmp_path / "file/cache")
    assert "cannot be kept there: Not a directory" in caplog.text


def test_a_reference_method_refuses_it(tmp_path):
    assert "no map cache" in solver(
        "locate", SAMPLE_MAP, SAMPLE_SCAN, "--method=bands", "--map-cache", tmp_path, code=1
    )
