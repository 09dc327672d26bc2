"""The score, and the files that go into it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from commands import invoke, write_predictions, write_submission
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from io_schema.errors import InputError
from io_schema.files import read_json, write_atomically
from io_schema.predictions import Guess, Predictions, json_schema, read_predictions
from io_schema.run_record import RunRecord
from io_schema.submission import read_submission
from io_schema.truth import read_tiers, read_truth, write_truth
from solver.result import Hypothesis, Result, Status
from solver.runner.answers import to_prediction
from solver.scoring.grade import grade, match_ids

TRUTH = """\
000001 0.6 -0.8 0 512345.678 0.8 0.6 0 5432109.876 0 0 1 1.5
000002 1 0 0 10 0 1 0 20 0 0 1 1.5
000010 1 0 0 0 0 1 0 0 0 0 1 0
"""
SUBMISSION = """\
000001 0 1 0.6 -0.8 0 512345.678 0.8 0.6 0 5432110.076 0 0 1 1.5
000002 0 0.5 1 0 0 11 0 1 0 20 0 0 1 1.5
000002 1 0.25 1 0 0 10 0 1 0 20 0 0 1 1.5
"""
TIERS = "scenario_id,tier,track\n000001,easy,A\n000002,hard,A\n000010,Hard,A\n000001,hard,B\n"
POSE = "1 0 0 0 0 1 0 0 0 0 1 0"
FIRST_RELEASE = Path(__file__).parent / "release_0_1_0"


def pose(x=0.0, yaw_deg=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[0, 3] = Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix(), x
    return matrix


def score_files(folder, save=str.encode):
    for name, text in (("gt.txt", TRUTH), ("team.txt", SUBMISSION), ("tiers.csv", TIERS)):
        (folder / name).write_bytes(save(text))
    return json.loads(invoke("score", folder / "team.txt", "--gt", folder / "gt.txt", "--json").stdout)


@pytest.mark.parametrize(
    ("x", "yaw_deg", "loss", "fine", "coarse"),
    [
        (0.5, 0, 0.175, True, True),
        (0, 6, 0.09, False, True),
        (2, 0, 0.7, False, True),
        (100, 0, 0.7, False, False),
        (1, 180, 0.65, False, False),
    ],
)
def test_the_loss_of_one_guess(x, yaw_deg, loss, fine, coarse):
    summary = grade({"a": [Guess(weight=1, T_map_base=pose(x, yaw_deg).tolist())]}, {"a": pose()}).summary
    assert (summary.mean_loss, summary.sr_fine, summary.sr_coarse) == (pytest.approx(loss), fine, coarse)


def test_weights_missing_answers_oracles_and_tiers(tmp_path):
    grades = score_files(tmp_path)
    assert [row["loss"] for row in grades["scenarios"]] == pytest.approx([0.07, 0.5 * 0.35 + 0.25, 1], abs=1e-6)
    assert grades["score"] == pytest.approx(100 * (1 - 1.495 / 3), abs=1e-4)
    assert (grades["sr_fine"], grades["oracle_fine"], grades["sr_coarse"]) == (1 / 3, 2 / 3, 2 / 3)
    scores = {name: tier["score"] for name, tier in grades["tiers"].items()}
    assert scores == pytest.approx({"easy": 93, "hard": 28.75}, abs=1e-4)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").encode("utf-16"),
        lambda text: text.replace(" ", ",").replace("\n", ",,\n,,,\n").encode(),
        lambda text: re.sub("[ ,]", ";", text).replace(".", ",").encode(),
        lambda text: re.sub(r"([^ ,\n]+)", r'"\1"', text).encode(),
        lambda text: f"Results of 4 March\n\n# note\n{text}".encode(),
        lambda text: (text if text == TRUTH else re.sub("(?m)^0+", "", text)).encode(),
    ],
    ids=["windows", "unicode text", "csv", "decimal commas", "quoted", "title", "ids as numbers"],
)
def test_files_saved_by_other_programs_score_the_same(tmp_path, save):
    assert score_files(tmp_path, save) == score_files(tmp_path)


def test_ids_match_by_number_only_where_that_is_unique():
    assert match_ids({"1": "x", "2": "y", "03": "z"}, ["001", "02", "002", "03"]) == {"001": "x", "03": "z"}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_submission, f"a 0 1 {POSE} 7 7", "line 1: expected 15 fields"),
        (read_submission, f"a 0 1 3 {POSE}\nb 0 1 {POSE}", "line 2: expected 16 fields"),
        (read_submission, f"a 0 1 {POSE}\nb 0 1 3 {POSE}", "line 2: expected 15 fields"),
        (read_submission, f"a 0 1 2.5 {POSE}", "steps_used: .*integer"),
        (read_submission, f"a 0 1 -1 {POSE}", "steps_used: .*greater"),
        (read_submission, f"a 0 0.6 {POSE}\na 1 0.6 {POSE}", "line 2: .*at most 1"),
        (read_submission, "".join(f"a {k} 0.1 {POSE}\n" for k in range(4)), "line 4: k"),
        (read_submission, f"a 0 0.1 {POSE}\na 0 0.1 {POSE}", "line 2: a second guess"),
        (read_submission, f"a 0 nan {POSE}", "weight: .*finite"),
        (read_submission, "some notes\n", "expected rows of 15 fields"),
        (read_truth, f"a {POSE}\nb 1 0 0", "line 2: expected 13 fields"),
        (read_truth, f"a 1 0 0\nb {POSE}", "line 1: expected 13 fields"),
        (read_truth, f"a {'nan ' * 12}\nb {POSE}", "line 1: .*finite"),
        (read_truth, f"a {POSE}\na {POSE}", "a second pose"),
        (read_truth, "", "no poses"),
        (read_tiers, 'scenario_id,tier\n1,"two\nlines"', "line 2: .*quote"),
        (read_tiers, "id,level\n1,2", "expected a header"),
        (read_tiers, "scenario_id,tier\n1,easy\n1,hard", "line 3: a second tier"),
    ],
)
def test_malformed_files_are_refused_with_the_line(tmp_path, read, text, message):
    (tmp_path / "file.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "file.txt")


@given(st.integers(0, 2**32), st.lists(st.floats(0, 1), min_size=1, max_size=6), st.booleans())
def test_poses_survive_every_file_exactly(tmp_path_factory, seed, probabilities, hedge):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("files")
    poses = np.tile(np.eye(4), (len(probabilities), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(rng.normal(size=(len(poses), 3))).as_matrix()
    poses[:, :3, 3] = rng.normal(size=(len(poses), 3)) * 1e7
    result = Result(Status.AMBIGUOUS, tuple(map(Hypothesis, poses, probabilities)), "rivals")
    prediction = to_prediction("000014", result, hedge=hedge)
    write_predictions(folder / "p.json", [prediction])
    write_submission(folder / "s.txt", [prediction])
    write_truth(folder / "gt.txt", {"000014": poses[0]})
    assert read_predictions(folder / "p.json") == (prediction,)
    guesses = read_submission(folder / "s.txt")["000014"]
    assert [guess.T_map_base for guess in guesses] == [guess.T_map_base for guess in prediction.guesses]
    assert sum(guess.weight for guess in guesses) == 1
    assert np.array_equal(read_truth(folder / "gt.txt")["000014"], poses[0])


@pytest.mark.parametrize(("name", "model"), [("predictions.json", Predictions), ("run.json", RunRecord)])
def test_the_files_of_the_first_release_open_whole(name, model):
    opened = read_json(FIRST_RELEASE / name, model)
    assert opened.model_dump(mode="json", exclude_unset=True) == json.loads((FIRST_RELEASE / name).read_text())
    assert opened.track == "A"


def test_the_predictions_of_the_first_release_are_graded():
    path = FIRST_RELEASE / "predictions.json"
    grades = json.loads(invoke("score", path, "--gt", FIRST_RELEASE, "--json").stdout)
    assert (grades["answered"], grades["count"]) == (2, 3)
    assert grades["score"] == pytest.approx(200 / 3, abs=0.05)


def test_track_b_charges_each_guess_for_its_steps(tmp_path):
    off_by_a_metre = "1 0 0 1 0 1 0 0 0 0 1 0"
    (tmp_path / "team.txt").write_text(f"1 0 0.5 8 {off_by_a_metre}\n1 1 0.25 40 {POSE}\n2 0 1 0 {POSE}\n")
    (tmp_path / "B.txt").write_text(f"1 {POSE}\n2 {POSE}\n3 {POSE}\n")
    (tmp_path / "tiers.csv").write_text(TIERS)
    grades = json.loads(invoke("score", tmp_path / "team.txt", "--gt", tmp_path / "B.txt", "--json").stdout)
    first = 0.5 * (0.75 * 0.35 + 0.25 * 8 / 40) + 0.25 * 0.25 + 0.25
    assert [row["loss"] for row in grades["scenarios"]] == pytest.approx([first, 0, 1])
    assert [(row["steps_used"], row["tier"]) for row in grades["scenarios"]] == [(8, "hard"), (0, None), (None, None)]
    wrong = (tmp_path / "B.txt").rename(tmp_path / "A.txt")
    assert "Track B's is needed" in invoke("score", tmp_path / "team.txt", "--gt", wrong, code=1).output


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs/predictions.schema.json"
    assert json.loads(published.read_text()) == json.loads(json_schema())


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "file", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]
