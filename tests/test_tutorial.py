import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import crninfer

ROOT = Path(__file__).parents[1]
TRUTH = {r.equation: r.k for r in crninfer.read_network(ROOT / "examples/dimerisation.txt").reactions}


@pytest.fixture(autouse=True)
def this_environment(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def constants(folder):
    return {reaction.equation: reaction.k for reaction in crninfer.load(folder).network.reactions}


def test_the_notebook_finds_the_network_that_it_simulated(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        kind for cell in notebook.cells for out in cell.get("outputs", ()) for kind in out.get("data", ())
    }
    assert {"image/png", "text/html"} <= shown
    assert constants(tmp_path / "results/tutorial") == pytest.approx(TRUTH, rel=0.1)


def follow(page, folder):
    """Runs the page's commands, and then its Python."""
    (folder / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for language, program in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        if blocks := re.findall(rf"```{language}\n(.*?)```", text, re.S):
            subprocess.run([*program, "".join(blocks)], cwd=folder, check=True)
    return folder / "results"


def test_the_commands_of_the_tutorial_page_do_too(tmp_path):
    results = follow("tutorial.md", tmp_path)
    for name in ("inferred", "fitted"):
        assert constants(results / "tutorial" / name) == pytest.approx(TRUTH, rel=0.1)


def test_the_page_on_dosing(tmp_path):
    results = follow("dosing.md", tmp_path)
    assert constants(results / "fed-batch") == pytest.approx(
        {"A + B -> P": 0.09, "B + P -> Q": 0.025}, rel=0.05
    )
    assert pd.read_csv(results / "tank.csv")["A"].iloc[-1] == pytest.approx(1 / 3)


def test_the_page_on_petab_gives_one_result_however_the_starts_are_shared(tmp_path):
    results = follow("petab.md", tmp_path)
    whole, merged = ((results / name / "result.json").read_text() for name in ("receptor", "merged"))
    assert whole == merged
