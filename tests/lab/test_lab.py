import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import invoke
from PIL import Image
from scipy.stats import binomtest
from scripted import Scripted

from io_schema.clouds import open_cloud
from io_schema.truth import read_truth, write_truth
from solver.geometry import about_z, rigid
from solver.lab.bench import trial
from solver.lab.bench.benchmark import run_benchmark
from solver.lab.bench.contenders import SWITCHES, choose
from solver.lab.bench.summary import score_interval
from solver.lab.bench.worlds import find_sources
from solver.lab.diagnose.causes import Cause, find_cause
from solver.lab.diagnose.offset import steady_offset
from solver.lab.simulate import Simulation, build_world, write_folder
from solver.result import Trace
from solver.runner.methods import METHODS, Listing

PLANTED_M = 0.0024


def at(*places):
    """Poses from (x in metres, heading in degrees)."""
    x_m, yaw_deg = np.reshape(places, (-1, 2)).T
    return rigid(about_z(np.radians(yaw_deg)), np.outer(x_m, [1, 0, 0]))


def assert_is_a_plot(path):
    pixels = np.asarray(Image.open(path).convert("RGB"), int)
    assert pixels.shape[1] > 1000 and (np.ptp(pixels, axis=2) > 50).sum() > 100  # it has marks in colour


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "room"
    write_folder(Simulation(build_world("room_l")), folder, 10, camera=False)
    return folder


@pytest.fixture(scope="module")
def flawed(clean):
    """Scenario 1 cannot be read, and the truth of scenario 2 is 3 m off."""
    folder = shutil.copytree(clean, clean.with_name("$room^$"))
    (folder / "scenarios/000001/lidar.pcd").write_bytes(b"")
    truth = read_truth(folder / "gt.txt")
    truth["000002"][0, 3] += 3
    write_truth(folder / "gt.txt", dict(list(truth.items())[:4]))
    return folder


@pytest.mark.parametrize(
    ("answer", "proposed", "shortlist", "expected"),
    [
        ((0.1, 1), [(0, 0)], [(0.1, 1), (9, 0)], (Cause.SOLVED, 1, False)),
        ((9, 0), [(9, 0), (0, 180)], [(9, 0), (0, 180)], (Cause.RECALL, None, False)),
        ((9, 0), [(9, 0), (0.8, 2)], [(9, 0)], (Cause.RECALL, None, True)),
        ((9, 0), [], [(9, 0), (1.5, 0), (0.1, 0)], (Cause.RANKING, 3, False)),
        ((9, 0), [], [(0.1, 0), (9, 0)], (Cause.RANKING, 1, False)),
        ((1.5, 0), [], [(1.5, 0), (0.1, 0)], (Cause.RANKING, 2, False)),
        ((0.9, 0), [], [(0.1, 0), (9, 0)], (Cause.REFINEMENT, 1, False)),
        ((9, 0), [], [(9, 0), (1.0, 0)], (Cause.REFINEMENT, 2, False)),
    ],
)
def test_a_failure_is_sorted_by_the_stage_that_lost_the_truth(answer, proposed, shortlist, expected):
    assert find_cause(at(answer)[0], Trace(at(*proposed), at(*shortlist)), np.eye(4)) == expected


def test_noise_and_a_few_slides_are_seldom_called_a_steady_offset():
    shifts_m = np.random.default_rng(0).normal(0, 0.001, (400, 30, 3))
    shifts_m[:, 0, 0] += 0.5
    assert np.mean([steady_offset(shifts).steady for shifts in shifts_m]) < 0.09  # 5% are expected
    assert all(steady_offset(shifts + PLANTED_M).steady for shifts in shifts_m[:10])
    assert steady_offset(shifts_m[0, :4]) is None


def test_a_planted_offset_of_2_4_mm_is_reported_and_not_subtracted(clean, tmp_path):
    shift = rigid(np.eye(3), np.array([-PLANTED_M, 0, 0]))
    write_truth(tmp_path / "gt.txt", {name: shift @ pose for name, pose in read_truth(clean / "gt.txt").items()})

    before, after = (json.loads(invoke("diagnose", clean, "--gt", gt, "--json").stdout) for gt in (clean, tmp_path))

    assert before["offset"]["mean_m"] == pytest.approx([0, 0, 0], abs=0.0007)
    assert after["offset"]["mean_m"] == pytest.approx([PLANTED_M, 0, 0], abs=0.0007)
    assert after["offset"]["steady"] and 0 < after["offset"]["margin_m"][0] < PLANTED_M / 2
    answers = [[row["answer_position_m"] for row in diagnosis["scenarios"]] for diagnosis in (before, after)]
    assert answers[0] == answers[1]


def test_diagnose_lists_each_failure_and_plots_it(flawed, tmp_path):
    lines = invoke("diagnose", flawed, "--method", "baseline", "--plot", tmp_path / "plot.png").stdout.splitlines()
    assert lines[1].split()[:2] == ["000001", "failed"] and "lidar.pcd" in lines[1]
    assert lines[2].split()[:2] == ["000002", "recall"] and lines[2].endswith("never proposed")
    assert ["solved", "2"] in map(str.split, lines)
    assert_is_a_plot(tmp_path / "plot.png")


def test_inspect_shows_and_plots_the_bands(clean, tmp_path):
    output = invoke("inspect", clean, "--method", "bands", "--plot", tmp_path / "plot.png").stdout
    values = {line.split()[0]: line.split()[1] for line in output.splitlines()}
    assert values.keys() >= {"band_edges", "band_weights", "grid_cell", "suppression_radius"}
    assert float(values["floor_level"]) == pytest.approx(build_world("room_l").T_map_world[2, 3], abs=0.01)
    assert_is_a_plot(tmp_path / "plot.png")


@pytest.mark.parametrize(("right", "count"), [(8, 8), (5, 8), (0, 20), (140, 150)])
def test_the_interval_of_all_or_nothing_scans_is_the_exact_binomial_one(right, count):
    exact = binomtest(right, count).proportion_ci()
    assert score_interval([[0.0] * right + [1.0] * (count - right)]) == pytest.approx(100 * np.array(exact), abs=2)


def test_bench_counts_misses_and_failures_and_compares_with_the_baseline(flawed, tmp_path):
    files = ("--out", tmp_path / "bench.json", "--plot", tmp_path / "plot.png")
    result = invoke("bench", flawed, "-m", "sweep", "-m", "baseline", *files)

    overall = json.loads((tmp_path / "bench.json").read_text())["overall"]
    sweep, baseline = overall["figures"]
    for row in (sweep, baseline):
        assert row["score"] == pytest.approx((100 + 0 + 30 + 100) / 4, abs=0.2)
        assert (row["scans"], row["failed"], row["sr_fine"], row["recall"]) == (4, 1, 0.5, 0.5)
        assert f"{row['score']:.2f}" in result.stdout
    assert sweep["scan_ratio"] == pytest.approx(baseline["scan_median_s"] / sweep["scan_median_s"])
    assert sweep["memory_ratio"] == pytest.approx(baseline["peak_mb"] / sweep["peak_mb"])
    assert 100 * 0.3 * 10 / 180 < overall["random_score"] < 5  # the heading's share, and a little for a small room
    assert "1 scans failed" in result.stderr and "lidar.pcd" in result.stderr
    assert_is_a_plot(tmp_path / "plot.png")


def test_bench_measures_a_switch_on_a_simulated_world():
    content = json.loads(invoke("bench", "room_tiny", "--switch", "candidates", "--count", 1, "--json").stdout)
    assert [row["contender"] for row in content["overall"]["figures"]] == ["bands", "bands, 8 candidates"]
    assert all(row["score"] > 99 and row["scan_ratio"] is None for row in content["overall"]["figures"])


def test_bench_takes_a_new_method_and_renders_frames_for_it(monkeypatch):
    seen, locate = [], Scripted.locate
    monkeypatch.setitem(METHODS, "scripted", Listing("scripted", "Scripted"))
    monkeypatch.setattr(Scripted, "locate", lambda self, scan, **rest: seen.append(scan) or locate(self, scan, **rest))
    monkeypatch.setattr(trial, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))  # a new process has no patches
    result = run_benchmark(find_sources(["room_tiny"]), choose(("scripted",), ()), count=1)
    assert result.trials[0].scans[0].status == "ambiguous"
    assert seen[0].camera.K[:2, 2].tolist() == [640, 400]


def test_switches_share_their_common_side():
    assert len(choose(("sweep",), (*SWITCHES,))) == len(choose((), ("all",))) == 20


@pytest.mark.parametrize(("method", "bytes_per_point"), [("baseline", 64), ("bands", 110)])
def test_a_reference_method_names_the_memory_that_its_map_needs(clean, method, bytes_per_point):
    needed_mb = math.ceil(430 + bytes_per_point * open_cloud(clean / "map").count / 1e6)
    output = invoke("inspect", clean, "--method", method, "--memory-budget", "300M", code=1).output
    assert f"this map needs at least {needed_mb} MB of memory, and the budget is 300 MB" in output


def test_mistakes_are_named_before_any_work(clean, tmp_path):
    assert "neither a folder nor a world" in invoke("bench", "garag", code=1).output
    assert "overwrite an input" in invoke("bench", clean, "--out", clean / "gt.txt", code=1).output
    assert ".png, .svg or .pdf" in invoke("diagnose", clean, "--plot", "plot.txt", code=2).output
    shutil.copytree(clean, tmp_path / "data", ignore=shutil.ignore_patterns("gt.txt"))
    assert "no ground truth" in invoke("diagnose", tmp_path / "data", code=1).output
