"""The docs' examples and the notebooks run, and the docs' links lead somewhere."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import nbclient
import nbformat
import pytest

from consensus.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
FENCE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if FENCE.search(p.read_text("utf-8"))], ids=name
)
def test_examples_run(page, tmp_path, monkeypatch):
    """Python runs top to bottom, as do the console lines that begin `$ consensus`."""
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in FENCE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for words in re.findall(r"^\$ consensus (.*)", code, re.MULTILINE):
            assert main(shlex.split(words)) == 0
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in LINK.findall(page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]
            assert anchor in slugs, f"{file}#{anchor}"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_notebooks_are_stored_with_outputs_and_run(path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    monkeypatch.delenv("MPLBACKEND")
    nbclient.execute(notebook, timeout=900, cwd=str(path.parent))
