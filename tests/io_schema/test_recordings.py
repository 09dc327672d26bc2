"""Bags and folders of clouds: every container, damage, and the layouts of a cloud."""

import sqlite3
import tracemalloc

import numpy as np
import pytest
from bags import KINDS, START_NS, TICK_NS, XYZ, cloud, header, msg, odometry, rows_of, static, write_bag
from places import transform
from pypcd4 import PointCloud

from io_schema.clouds import write_cloud
from io_schema.errors import InputError
from io_schema.recordings import open_recording

POINTS = np.random.default_rng(0).normal(0, 5, (1200, 3)).astype(np.float32)
TIMES_S = np.linspace(0, 0.1, len(POINTS))
MOUNTING = transform((0, 0, 90), (0.2, 0, 0.5))


def drive(count, first=0, points=POINTS):
    """Sweep i is the points plus i, and by then the robot has gone i metres."""
    yield static("base_link", "lidar", MOUNTING)
    for index in range(first, first + count):
        stamp_ns = START_NS + index * TICK_NS
        yield "/odom", stamp_ns, odometry(stamp_ns, transform(shift_m=(index, 0, 0)))
        yield "/points", stamp_ns + TICK_NS // 2, cloud(stamp_ns, rows_of(points + index))


def indices_of(recording):
    """Checks every sweep, after all have been read, and gives its index."""
    sweeps = list(recording)
    indices = [(sweep.stamp_ns - START_NS) // TICK_NS for sweep in sweeps]
    for index, sweep in zip(indices, sweeps, strict=True):
        np.testing.assert_array_equal(sweep.points, POINTS + index)
        np.testing.assert_allclose(sweep.T_base_lidar, MOUNTING, atol=1e-12)
        assert sweep.T_odom_base[0, 3] == pytest.approx(index)
    return indices


def the_file(bag):
    return bag if bag.is_file() else next(file for file in bag.iterdir() if file.name != "metadata.yaml")


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_gives_the_same_drive(tmp_path, kind):
    (folder := tmp_path / "run #2 ? 100%").mkdir()
    write_bag(tmp_path / kind, drive(100)).rename(bag := folder / kind)
    for path in (bag, the_file(bag)):
        recording = open_recording(path)
        assert indices_of(recording) == list(range(100))
        assert (recording.count, recording.warnings) == (100, [])
        assert recording.sources == ("base_link", "/points", "/odom", None, "odom")


@pytest.mark.parametrize("kind", ["a.bag", "db3", "mcap", "lz4.mcap"])
def test_a_bag_that_was_written_topic_by_topic_is_read_by_time(tmp_path, kind):
    bag = write_bag(tmp_path / kind, sorted(drive(100), key=lambda entry: entry[0], reverse=True))
    assert indices_of(open_recording(bag)) == list(range(100))


@pytest.mark.parametrize(
    ("kind", "zeros"),
    [(kind, 0) for kind in ("a.bag", "bz2.bag", "lz4.bag", "db3", "mcap", "mcap_zstd", "unchunked.mcap")]
    + [(kind, 100_000) for kind in ("a.bag", "db3", "mcap")],
)
def test_a_bag_that_is_cut_short_loses_only_its_end(tmp_path, kind, zeros):
    file = the_file(bag := write_bag(tmp_path / kind, drive(100)))
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    content = file.read_bytes()
    file.write_bytes(content[: int(0.6 * len(content))] + bytes(zeros))
    recording = open_recording(bag)
    stamps_ns = [sweep.stamp_ns for sweep in recording]
    assert 52 <= len(stamps_ns) <= 61
    assert stamps_ns == [START_NS + index * TICK_NS for index in range(len(stamps_ns))]
    assert "cut short" in recording.warnings[0]


def test_the_log_of_a_killed_recorder_is_read(tmp_path):
    file = the_file(write_bag(tmp_path / "db3", drive(10)))
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("CREATE TEMP TABLE later AS SELECT * FROM messages WHERE id > 11")
    recorder.execute("DELETE FROM messages WHERE id > 11")
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages SELECT * FROM later")
    assert indices_of(open_recording(file)) == list(range(10))
    recorder.close()


def test_a_damaged_chunk_costs_only_its_own_sweeps(tmp_path):
    bag = write_bag(tmp_path / "bz2.bag", drive(40))
    content = bytearray(bag.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 100] = bytes(100)
    bag.write_bytes(content)
    recording = open_recording(bag)
    indices = indices_of(recording)
    assert (indices[0], indices[-1], len(indices)) == (0, 39, 36)
    assert "damaged" in recording.warnings[0]


def test_the_parts_of_a_split_bag_follow_their_numbers(tmp_path):
    (folder := tmp_path / "split").mkdir()
    for part in range(11):
        write_bag(tmp_path / "a.bag", drive(2, first=2 * part)).rename(folder / f"run_{part}.bag")
    (folder / "run_11.bag.active").touch()
    recording = open_recording(folder)
    assert indices_of(recording) == list(range(22))
    assert recording.warnings == ["run_11.bag.active is cut short or damaged; what can be read of it is used"]


@pytest.mark.parametrize("kind", ["a.bag", "db3", "mcap"])
def test_memory_does_not_grow_with_the_bag(tmp_path, kind):
    bag = write_bag(tmp_path / kind, drive(200, points=np.tile(POINTS, (20, 1))))
    tracemalloc.start()
    count, (_, peak_bytes) = sum(1 for _ in open_recording(bag)), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 200
    assert peak_bytes < the_file(bag).stat().st_size / 5


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [
        ({"names": ["x", "y", "z", "t"], "formats": ["f4"] * 3 + ["u4"], "offsets": [0, 4, 8, 20], "itemsize": 48}, {}),
        ([("ring", "u1"), *XYZ, ("t", "f8")], {"height": 16}),
        ([*XYZ, ("t", "u4")], {"height": 16, "row_padding": 24}),
        ([("z", "f4"), ("t", "u4"), ("y", "f4"), ("x", "f4")], {}),
        ([(name, ">f4") for name in "xyzt"], {}),
        ([(name, "f8") for name in "xyzt"], {}),
    ],
)
def test_every_layout_of_a_cloud_gives_its_points_and_times(tmp_path, dtype, layout):
    message = cloud(START_NS, rows_of(POINTS, dtype, t=TIMES_S * 1e9), **layout)
    sweep = open_recording(write_bag(tmp_path / "mcap", [("/points", 0, message)])).sweep_at()
    np.testing.assert_array_equal(sweep.points, POINTS)
    np.testing.assert_allclose(sweep.times_s, TIMES_S, atol=1e-6)


def test_points_and_times_are_views_into_the_message(tmp_path):
    message = cloud(START_NS, rows_of(POINTS, [*XYZ, ("time", "f4"), ("ring", "u2")], time=TIMES_S))
    sweep = open_recording(write_bag(tmp_path / "mcap", [("/points", 0, message)])).sweep_at()
    assert (sweep.points.strides, sweep.times_s.strides) == ((18, 4), (18,))


@pytest.mark.parametrize("kind", ["a.bag", "db3"])
@pytest.mark.parametrize("frame", ["livox_frame", "front"])
def test_livoxs_own_message_is_a_cloud(tmp_path, kind, frame):
    points = [
        msg("livox_ros_driver2/CustomPoint", int(time_s * 1e9), *point, 9, 0, 1)
        for time_s, point in zip(TIMES_S, POINTS.tolist(), strict=True)
    ]
    fields = header(START_NS, frame), START_NS, len(points), 1, np.zeros(3, np.uint8), points
    recording = open_recording(write_bag(tmp_path / kind, [("/livox", 0, msg("livox_ros_driver2/CustomMsg", *fields))]))
    (sweep,) = recording
    assert (sweep.stamp_ns, recording.sources.base_frame) == (START_NS, frame)
    np.testing.assert_array_equal(sweep.points, POINTS)
    np.testing.assert_allclose(sweep.times_s, TIMES_S, atol=1e-6)


def test_an_empty_or_short_cloud_costs_only_itself(tmp_path):
    empty, short, whole = (cloud(START_NS + i * TICK_NS, rows_of(POINTS[: i * len(POINTS)])) for i in range(3))
    short.fields = (*short.fields[:-2], short.fields[-2][:-100], False)
    bag = write_bag(tmp_path / "mcap", [("/points", index, each) for index, each in enumerate([empty, short, whole])])
    sweeps = list(open_recording(bag))
    assert [len(sweep.points) for sweep in sweeps] == [0, 0, len(POINTS)]
    assert "do not hold" in sweeps[1].fault


def test_a_time_is_a_stamp_or_counts_from_the_first(tmp_path):
    recording = open_recording(write_bag(tmp_path / "mcap", drive(20)))
    times_s = [None, 0, 0.34, 0.36, START_NS / 1e9 + 1.21, 2.0]
    assert [(recording.sweep_at(time_s).stamp_ns - START_NS) // TICK_NS for time_s in times_s] == [0, 0, 3, 4, 12, 19]
    with pytest.raises(InputError, match=r"the last stamp is 1700000001\.9"):
        recording.sweep_at(5)


@pytest.mark.parametrize(
    ("names", "stamps_s"),
    [
        (["scan_2", "scan_10", "scan_11"], [0, 0.1, 0.2]),
        (["1700000000.25", "1700000000.5", "1700000001.0"], [1700000000.25, 1700000000.5, 1700000001]),
        (["os1_1700000000250000000", "os1_1700000000500000000"], [1700000000.25, 1700000000.5]),
    ],
)
def test_a_folder_of_clouds_is_read_in_name_order(tmp_path, names, stamps_s):
    for index, name in enumerate(names):
        write_cloud(tmp_path / f"{name}.pcd", POINTS + index)
    (tmp_path / "poses.txt").write_text("1 2 3\n")
    (tmp_path / f"{names[0]}.pcd").write_text("cut")
    broken, *sweeps = open_recording(tmp_path)
    assert [sweep.stamp_s for sweep in (broken, *sweeps)] == stamps_s
    assert broken.fault.startswith(f"{names[0]}.pcd: ")
    np.testing.assert_array_equal(sweeps[-1].points, POINTS + len(sweeps))


@pytest.mark.parametrize(("name", "first_s"), [("1700000000.25.pcd", 0), ("000000.pcd", -0.05)])
def test_a_files_times_count_from_its_stamp_or_its_middle(tmp_path, name, first_s):
    columns, types = [*POINTS.T, 1700000000.25 + TIMES_S], (*[np.float32] * 3, np.float64)
    PointCloud.from_points(columns, ("x", "y", "z", "timestamp"), types).save(tmp_path / name)
    np.testing.assert_allclose(open_recording(tmp_path).sweep_at().times_s, first_s + TIMES_S, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.bag", "does not begin"), ("a.mcap", "does not begin"), ("a.db3", "not the SQLite"), ("a.pcap", "expected a")],
)
def test_a_file_of_another_kind_is_named(tmp_path, name, cause):
    (tmp_path / name).write_text("something else entirely, and long enough")
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / name)


@pytest.mark.parametrize("kind", ["a.bag", "lz4.bag", "db3", "mcap", "lz4.mcap", "no_summary.mcap"])
def test_damage_anywhere_gives_sweeps_or_one_line(tmp_path, kind):
    file = the_file(write_bag(tmp_path / kind, drive(8, points=POINTS[:110])))
    content, rng, counts = np.fromfile(file, np.uint8), np.random.default_rng(0), []
    for _ in range(60):
        damaged = content.copy()
        damaged[rng.integers(len(content), size=5)] = rng.integers(256, size=5)
        damaged.tofile(file)
        try:
            counts.append(len(list(open_recording(file))))
        except InputError as error:
            assert str(error).startswith(f"{file}: ")
    assert len(counts) > 30
    assert np.median(counts) == 8
