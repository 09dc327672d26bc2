"""Maps and scans as people really bring them, as files, through the command."""

import json
import re
from dataclasses import asdict, replace

import numpy as np
import pytest
from commands import solver
from places import assert_found, error_of, is_near, localizer_of, map_of, on_moved_map, samples_of, transform

from io_schema.clouds import read_cloud, write_cloud
from io_schema.predictions import read_predictions
from io_schema.run_record import read_run_record
from solver import Localizer
from solver.geometry import moved
from solver.lab.simulate import Sample

PLACE = "apartment"
UTM_M = (512_345.678, 5_412_345.678, 312.5)
Y_UP = transform((-90, 0, 0))


@pytest.fixture
def solve(tmp_path):
    """Writes a data folder and solves it. Returns what the command printed."""

    def run(points, samples, *options, code=0):
        (tmp_path / "map").mkdir()
        write_cloud(tmp_path / "map/prior_map.pcd", points)
        for index, sample in enumerate(samples):
            folder, scan = tmp_path / f"scenarios/{index:06d}", sample.scan
            folder.mkdir(parents=True)
            write_cloud(folder / "lidar.pcd", scan.points)
            calibration = {
                "T_base_lidar": scan.T_base_lidar.tolist(),
                "gravity_in_base": scan.gravity_in_base.tolist(),
                "lidar": asdict(scan.pattern),
            }
            (folder / "calib.json").write_text(json.dumps(calibration))
        return solver("solve", tmp_path, *options, code=code)

    return run


@pytest.fixture
def assert_solved(solve, tmp_path):
    def check(points, samples, *options):
        solve(points, samples, *options)
        for prediction, sample in zip(read_predictions(tmp_path / "output/predictions.json"), samples, strict=True):
            T = np.array(prediction.hypotheses[0].T_map_base)
            assert is_near(T, sample.T_map_base, 0.003, 0.1), error_of(T, sample.T_map_base)
            assert prediction.status == "confident", prediction.reason
        return read_run_record(tmp_path / "output/run.json").constants

    return check


@pytest.mark.parametrize("offset_m", [(1e5, 0, 0), (0, 0, -4e3), (1e9, 1e9, 1e9)], ids=["100 km", "4 km below", "1e9"])
@pytest.mark.parametrize("spread_m", [0.1, 50.0], ids=["clumped", "scattered"])
def test_strays_in_the_map_change_neither_the_answer_nor_the_resolution(assert_solved, offset_m, spread_m):
    strays = np.random.default_rng(0).normal(offset_m, spread_m, (20, 3))
    constants = assert_solved(np.vstack([strays, map_of(PLACE)]).astype(np.float32), samples_of(PLACE, 4))
    clean = localizer_of(PLACE).constants
    assert constants["points_used"].value == pytest.approx(clean["points_used"].value, rel=0.001)
    assert constants["search_cells"].value == pytest.approx(clean["search_cells"].value, rel=0.1)


def with_junk(points):
    junk = np.tile([[np.nan] * 3, [1, np.nan, 2], [np.inf, 0, -np.inf], [0, 0, 0]], (len(points) // 8, 1))
    return np.insert(points, np.random.default_rng(0).integers(len(points), size=len(junk)), junk, axis=0)


def test_nan_infinite_and_zero_points_are_ignored(assert_solved):
    samples = samples_of(PLACE, 4)
    samples = [replace(each, scan=replace(each.scan, points=with_junk(each.scan.points))) for each in samples]
    assert_solved(with_junk(map_of(PLACE)), samples)


@pytest.mark.parametrize(
    "turn_deg", [(180, 0, 0), (0, 0, 130), (0, 90, 0)], ids=["upside down", "turned", "on its side"]
)
def test_a_lidar_is_mounted_as_its_calibration_says(assert_solved, turn_deg):
    T_old_lidar, T_base_old = transform(turn_deg), transform(shift_m=(0.8, -0.4, 0.7))
    samples = []
    for sample in samples_of(PLACE, 4):
        points = moved(np.linalg.inv(T_old_lidar), sample.scan.points)
        scan = replace(sample.scan, points=points, T_base_lidar=T_base_old @ T_old_lidar)
        samples.append(Sample(scan, sample.T_map_base @ np.linalg.inv(T_base_old)))
    assert_solved(map_of(PLACE), samples)


@pytest.mark.parametrize(
    "T",
    [transform(shift_m=(0, 0, 100)), transform((1.8, 2.4, 0)), transform((22.2, -29.6, 0))],
    ids=["raised by 100 m", "tilted by 3 degrees", "tilted by 37 degrees"],
)
def test_a_map_that_is_raised_or_tilted(assert_solved, T):
    constants = assert_solved(moved(T, map_of(PLACE)), on_moved_map(samples_of(PLACE, 4), T))
    assert constants["up"].value == pytest.approx(T[:3, 2], abs=0.003)


@pytest.mark.parametrize("tilt_deg", [3, 37])
@pytest.mark.parametrize("name", ["street", "corridor_doors"])
def test_a_long_place_tilted_along_its_length_is_not_taken_for_a_ramp(name, tilt_deg):
    along = np.linalg.eigh(np.cov(map_of(name)[::50].T))[1][:, 2]
    T = transform(tilt_deg * np.cross(along, (0, 0, 1)))
    assert_found(Localizer(moved(T, map_of(name))), on_moved_map(samples_of(name, 4), T), metres=0.01)


def test_utm_coordinates_keep_their_millimetres_in_every_output(assert_solved, tmp_path):
    T, out = transform(shift_m=UTM_M), tmp_path / "output"
    samples = on_moved_map(samples_of("warehouse_small", 4), T)
    assert_solved(moved(T, map_of("warehouse_small")), samples)
    truth = np.array([sample.T_map_base[:3, 3] for sample in samples])
    solver("export", out / "predictions.json")
    for pattern, columns in [("submission.txt", [6, 10, 14]), ("*.tum", [1, 2, 3]), ("*.kitti", [3, 7, 11])]:
        (file,) = out.glob(pattern)
        assert np.loadtxt(file)[:, columns] == pytest.approx(truth, abs=0.001)

    files, aligned = (tmp_path / "map/prior_map.pcd", tmp_path / "scenarios/000000/lidar.pcd"), out / "aligned.ply"
    printed = solver("locate", *files, "--save-aligned", aligned)
    assert np.abs(read_cloud(aligned) - moved(samples[0].T_map_base, samples[0].scan.points)).max() < 0.005
    numbers = np.array(re.findall(r"\d+\.\d+", printed), float)
    assert np.abs(numbers[:, None] - truth[0]).min(axis=0).max() < 0.0015


@pytest.mark.parametrize("name", ["room_tiny", PLACE, "street"])
@pytest.mark.parametrize(("per_m", "unit"), [(1000, "millimetres"), (100, "centimetres")])
def test_a_map_in_other_units_is_refused_with_the_cause(solve, tmp_path, name, per_m, unit):
    assert unit in solve(map_of(name) * per_m, samples_of(name, 4), code=1)
    assert not (tmp_path / "output/predictions.json").exists()


@pytest.mark.parametrize("name", ["room_l", PLACE, "warehouse_small", "street"])
def test_a_map_with_y_up_is_solved_without_a_word_of_it(assert_solved, name):
    assert_solved(moved(Y_UP, map_of(name)), on_moved_map(samples_of(name, 4), Y_UP))


def test_a_map_with_y_up_is_solved_with_the_option(assert_solved):
    assert_solved(moved(Y_UP, map_of(PLACE)), on_moved_map(samples_of(PLACE, 4), Y_UP), "--map-up", "y")
