import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent


def test_the_example_finds_the_true_pose(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    truth = np.loadtxt(ROOT / "sample_data/gt.txt")[0, 1:].reshape(3, 4)
    assert names["result"].status == "confident"
    np.testing.assert_allclose(names["result"].T_map_base[:3], truth, atol=0.005)


def test_every_link_in_the_manual_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > len(pages)
    assert [link for link in links if not link.exists()] == []
