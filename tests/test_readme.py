import re
from pathlib import Path

import numpy as np
import pytest
from commands import SAMPLE, solver

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def beside_the_sample(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(SAMPLE)
    monkeypatch.chdir(tmp_path)


def run_examples(page):
    """The names that the page's Python blocks leave behind."""
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(example, names)
    return names


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_examples_find_the_true_pose(page):
    result = run_examples(page)["result"]
    truth = np.loadtxt(SAMPLE / "gt.txt")[0, 1:].reshape(3, 4)
    assert result.status == "confident"
    np.testing.assert_allclose(result.T_map_base[:3], truth, atol=0.005)


def test_the_drive_is_followed_by_the_command_and_by_the_library():
    simulate, track = re.findall(r"^    solver ((?:simulate|track) [^#\n]*)", (ROOT / "README.md").read_text(), re.M)
    solver(*simulate.split())
    solver(*track.split())
    truth = np.loadtxt("output/lab/truth.tum")[:, :4]
    np.testing.assert_allclose(np.loadtxt("output/lab/tracked/poses.tum")[:, :4], truth, rtol=0, atol=0.1)
    result = run_examples("docs/robot.md")["result"]
    assert result.status == "confident"
    np.testing.assert_allclose(result.T_map_base[:3, 3], truth[-1, 1:], atol=0.1)


def test_every_link_in_the_manual_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > len(pages)
    assert [link for link in links if not link.exists()] == []
