"""The manual does what it says: its examples run, print what it quotes, and come from the stated models."""

import contextlib
import io
import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import crninfer
from crninfer.cli import app
from crninfer.version import VERSION

ROOT = Path(__file__).parents[1]
GUIDES = sorted(f"docs/guides/{page.name}" for page in ROOT.glob("docs/guides/*.md"))
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e-?\d+)?%?)")


def command(line):
    done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def near(quoted, printed):
    """To 2%, or two points of a percentage, since the last digits differ between machines."""
    slack = {"abs": 2} if quoted.endswith("%") else {"rel": 0.02}
    return float(printed.rstrip("%")) == pytest.approx(float(quoted.rstrip("%")), **slack)


def same(quoted, printed):
    ours, theirs = (NUMBER.split(" ".join(line.split())) for line in (quoted, printed))
    return ours[::2] == theirs[::2] and all(map(near, ours[1::2], theirs[1::2]))


def blocks(page):
    text = (ROOT / page).read_text(encoding="utf-8").replace("\\\n", "")
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)


def follow(page):
    """Runs the page's `crninfer` commands and its Python. A `text` block quotes the block before it."""
    scope, printed = {}, ""
    for language, block in blocks(page):
        if language == "sh":
            printed = "".join(map(command, re.findall(r"^crninfer .*", block, re.M)))
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(block, scope)
            printed = output.getvalue()
        elif language == "text":
            lines = iter(printed.splitlines())
            for quoted in filter(None, block.splitlines()):
                assert any(same(quoted, line) for line in lines), f"{page} quotes\n{quoted}\nof\n{printed}"
    return scope


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", *GUIDES, "docs/python.md"])
def test_a_page_runs_and_prints_what_it_quotes(page):
    if "petab" in page:
        pytest.importorskip("petab")
    follow(page)
    results = [crninfer.load(path.parent) for path in Path().rglob("result.json")]
    assert results and all(result.adequate for result in results)


def test_a_wrong_quotation_is_noticed():
    assert same("k  0.0121 min⁻¹  56%", "k 0.0122 min⁻¹ 57%")
    for wrong in ("k 0.0125 min⁻¹ 56%", "k 0.0121 s⁻¹ 56%", "k 0.0121 min⁻¹ 60%", "k 0.0121 min⁻¹"):
        assert not same("k 0.0121 min⁻¹ 56%", wrong)


def test_the_page_on_petab_gives_one_result_however_the_starts_are_shared():
    pytest.importorskip("petab")
    follow("docs/petab.md")
    whole, merged = (Path("results", name, "result.json").read_bytes() for name in ("receptor", "merged"))
    assert whole == merged


def test_on_the_page_on_optimising_a_feed_does_better():
    best, out = follow("docs/optimise.md")["best"], Path("results/optimise")
    once, fed = (pd.read_csv(out / f"{name}.csv").set_index("name").value for name in ("best", "fed"))
    assert once["Q < 0.02"] < 0.02 and fed["P * volume"] > 1.05 * once["P"].iloc[-1]
    assert (out / "best.png").read_bytes().startswith(b"\x89PNG") and (out / "fed_additions.csv").exists()
    assert best.predicted == pytest.approx(once["P"].iloc[-1])


def test_the_notebook_finds_the_network_that_it_simulated(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        kind for cell in notebook.cells for out in cell.get("outputs", ()) for kind in out.get("data", ())
    }
    assert {"image/png", "text/html"} <= shown
    truth, found = (
        {reaction.equation: reaction.k for reaction in network.reactions}
        for network in (
            crninfer.read_network("examples/dimerisation.txt"),
            crninfer.load("results/tutorial").network,
        )
    )
    assert found == pytest.approx(truth, rel=0.1)


def test_the_examples_are_what_their_script_simulates():
    for name, table in runpy.run_path("examples/simulate.py")["files"]():
        shipped = pd.read_csv(Path("examples", name))
        pd.testing.assert_frame_equal(shipped, table, check_dtype=False, obj=name)


@pytest.mark.parametrize("page", GUIDES)
def test_a_file_that_a_guide_shows_begins_so(page):
    files = [
        path.read_text(encoding="utf-8")
        for path in ROOT.glob("examples/**/*")
        if path.suffix in (".csv", ".txt")
    ]
    for language, block in blocks(page):
        assert language not in ("", "csv") or any(file.startswith(block) for file in files), block


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("*/README.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_citation_has_this_version():
    assert f"\nversion: {VERSION}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
