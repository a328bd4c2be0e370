"""The manual's examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import nbclient
import nbformat
import pytest

import fastrates as fr

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path, run_script):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run_script(tmp_path / "example.py")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_config_examples(page, circle_tables):
    for tables in map(tomllib.loads, blocks(page, "toml")):
        if tables.get("data", {}).get("kind") == "dataset":  # the reader's own file stands here
            tables["data"] = {"kind": "dataset", "path": "sklearn:breast_cancer"}
        assert fr.run(circle_tables | tables | {"n": [20], "trials": 2}, jobs=1).summary.trials.min() == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("claim", ["refuted", "holds"]),
        ("loss", ["holds"]),
        ("population", ["vacuous"]),
        ("learner", ["holds"]),
    ],
)
def test_extension_scripts(name, words, run_script):
    printed = run_script(ROOT / "experiments" / f"own_{name}.py")
    assert all(word in printed for word in words)


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the work
    notebook = nbformat.read(ROOT / "experiments" / "conjecture.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    ordinary, search, check, figure = (str(cell.outputs) for cell in notebook.cells if "outputs" in cell)
    assert "Holds on this problem" in ordinary and "False." in search and "refuted" in check
    assert "image/png" in figure and (tmp_path / "conjecture.pdf").exists()


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"""(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)""", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
