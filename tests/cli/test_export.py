"""`solver export`."""

import numpy as np
import pytest
from commands import answer, solver, write_predictions
from scipy.spatial.transform import Rotation

from io_schema.truth import write_truth


def utm_poses(ids, seed):
    poses = np.tile(np.eye(4), (len(ids), 1, 1))
    poses[:, :3, :3] = Rotation.random(len(ids), seed).as_matrix()
    poses[:, :3, 3] = np.random.default_rng(seed).normal([5e5, 5.4e6, 100], 50, (len(ids), 3))
    return dict(zip(ids, poses, strict=True))


@pytest.mark.parametrize(
    ("ids", "stamps", "order"),
    [
        (["10", "9", "failed", "002"], [0, 1, 3], ["10", "9", "002"]),
        (["10", "9", "7", "002"], [2, 9, 10], ["002", "9", "10"]),
        (["1700000000000000001", "1700000000000000002", "3", "4"], [0, 1, 3], None),
    ],
)
def test_all_files_hold_the_same_scenarios_line_for_line(tmp_path, ids, stamps, order):
    poses, truth, order = utm_poses(ids, 0), utm_poses(ids, 1), order or [*ids[:2], ids[3]]
    predictions = [answer(name, "confident", poses[name], np.eye(4)) for name in order] + [answer(ids[2], "failed")]
    write_predictions(tmp_path / "predictions.json", predictions)
    write_truth(tmp_path / "gt.txt", truth)
    assert "ground truth: 1" in solver("export", tmp_path / "predictions.json", "--gt", tmp_path / "gt.txt")

    assert np.loadtxt(tmp_path / "poses.ids", str)[:, 1].tolist() == order
    for stem, source in (("poses", poses), ("truth", truth)):
        expected, tum = np.array([source[name][:3] for name in order]), np.loadtxt(tmp_path / f"{stem}.tum")
        assert tum[:, 0].tolist() == stamps
        np.testing.assert_array_equal(tum[:, 1:4], expected[:, :, 3])
        np.testing.assert_allclose(Rotation.from_quat(tum[:, 4:]).as_matrix(), expected[:, :, :3], atol=1e-12)
        np.testing.assert_allclose(np.loadtxt(tmp_path / f"{stem}.kitti"), expected.reshape(-1, 12), 0, 1e-12)


def test_a_submission_gives_its_heaviest_guess(tmp_path):
    (tmp_path / "team.txt").write_text("5 0 0.2 1 0 0 1 0 1 0 2 0 0 1 3\n5 1 0.8 1 0 0 4 0 1 0 5 0 0 1 6\n")
    solver("export", tmp_path / "team.txt", "--out", tmp_path / "out")
    assert (tmp_path / "out" / "poses.tum").read_text() == "5 4.0 5.0 6.0 0.0 0.0 0.0 1.0\n"


def test_an_input_is_never_overwritten(tmp_path):
    (file := tmp_path / "poses.kitti").write_text(content := "5 0 1 1 0 0 1 0 1 0 2 0 0 1 3\n")
    assert "overwrite an input" in solver("export", file, code=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]
