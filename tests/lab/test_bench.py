"""`solver bench --confidence` and `--drives`."""

import json
import shutil

import numpy as np
import pytest
from commands import invoke, solver
from PIL import Image

from io_schema.truth import read_truth, write_truth
from solver.lab.bench.confidence import Trust, calibration_of, trust_of
from solver.lab.bench.worlds import SUITES, find_sources
from solver.lab.simulate import WORLDS
from solver.lab.simulate.conditions import settings_for


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench") / "room"
    solver("simulate", "room_l", "--out", folder, "--drive", 20, "-c", "beams16")
    return folder


def compared(*words):
    return json.loads(invoke("bench", "--drives", *words, "--json").stdout)


def test_honest_probabilities_pass_and_inflated_ones_are_flagged():
    rng = np.random.default_rng(0)
    stated = np.append(rng.random(4000), [0, 1])
    honest, inflated = (calibration_of([*zip(rng.random(4002) < p, stated, strict=True)]) for p in (stated, stated**2))
    assert sum(each.answers for each in honest) == 4002
    assert all(each.low <= each.mean_probability <= each.high for each in honest)
    assert not any(each.overconfident for each in honest)
    assert all(each.overconfident for each in inflated[:6])


def test_trust_counts_each_kind_of_answer():
    answers = [(True, "confident")] * 4 + [(False, "confident"), (True, "ambiguous"), *[(False, "no_match")] * 2]
    assert trust_of(answers) == Trust(answers=8, right=5, confident=5, confident_and_wrong=1)


def test_a_confident_answer_against_a_moved_truth_shows_in_table_and_plot(tmp_path):
    solver("simulate", "room_l", "--out", (data := tmp_path / "data"), "--count", 6, "--no-camera")
    truth = read_truth(data / "gt.txt")
    truth["000002"][0, 3] += 3
    write_truth(data / "gt.txt", truth)
    output = solver("bench", data, "--confidence", "--plot", tmp_path / "plot.png")
    assert output.splitlines()[1].split()[1:] == ["sweep", "6", "5", "6", "1"]
    assert "overconfident" in output
    pixels = np.asarray(Image.open(tmp_path / "plot.png").convert("RGB"))
    red, green = ((pixels == colour).all(axis=2).sum() for colour in [(0xC1, 0x27, 0x2D), (0x2A, 0x7F, 0x62)])
    assert green / red == pytest.approx(5, rel=0.1)


def test_conditions_follow_a_world_and_seeds_are_pooled():
    words = "room_l+missing_part+beams16", "--confidence", "--seed", 3, "--seeds", 2, "--count", 4, "--json"
    result = json.loads(invoke("bench", *words).stdout)
    ((figures,),) = (world["figures"] for world in result["worlds"])
    assert [trial["seed"] for trial in result["trials"]] == [3, 4]
    assert figures["trust"]["answers"] == sum(each["answers"] for each in figures["calibration"]) == 8


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_names_worlds_and_conditions_that_go_together(suite):
    for source in find_sources([f"{suite}+noisy"]):
        assert source.name.partition("+")[0] in WORLDS
        assert settings_for(source.conditions) not in (settings_for([]), settings_for(["noisy"]))


def test_both_follow_a_simulated_robot_that_is_carried_off():
    result = compared("room_l+beams16", "--count", 40)
    (row,) = result["drives"]
    for method in (row["tracker"], row["small_gicp"]):
        assert method["trust"]["answers"] == 40
        assert method["trust"]["right"] >= 20
        assert method["median_error_m"] < 0.1
    ratio = row["small_gicp"]["cpu_ms_per_sweep"] / row["tracker"]["cpu_ms_per_sweep"]
    assert result["speed_ratio"] == pytest.approx(ratio)


def test_a_folder_is_graded_on_the_map_and_only_the_peer_sees_its_truth(drive, tmp_path):
    folder = shutil.copytree(drive, tmp_path / "moved")
    rows = np.loadtxt(folder / "truth.tum")
    rows[:, 1] += 100
    np.savetxt(folder / "truth.tum", rows)
    np.savetxt(folder / "unmapped.txt", rows[:3, 0])
    honest, moved = compared(drive, folder, "--count", 12)["drives"]
    assert [honest["tracker"]["trust"][key] for key in ("answers", "confident_and_wrong")] == [12, 0]
    assert [moved["tracker"]["trust"][key] for key in ("answers", "right")] == [9, 0]
    assert moved["tracker"]["median_error_m"] == pytest.approx(100, abs=0.1)
    assert moved["small_gicp"]["trust"]["right"] == 9  # nothing is there to pull it from the pose that it was handed


def test_the_table_has_a_row_for_each_and_the_ratio(drive):
    _, ours, peer, _, note, *_ = solver("bench", "--drives", drive, "--count", 3).splitlines()
    assert (ours.split()[1:3], peer.split()[:2]) == (["tracker", "3"], ["small_gicp", "3"])
    assert note.endswith(f"geometric mean {ours.split()[-1]}.")


@pytest.mark.parametrize(
    ("truth", "cause"),
    [("", "no poses"), ("1 2 3\n", "expected 8 fields"), ("5 0 0 0 0 0 0 1\n", "no sweep has its stamp")],
)
def test_a_truth_that_does_not_fit_is_named(drive, tmp_path, truth, cause):
    (shutil.copytree(drive, tmp_path / "data") / "truth.tum").write_text(truth)
    assert cause in solver("bench", "--drives", tmp_path / "data", code=1)
