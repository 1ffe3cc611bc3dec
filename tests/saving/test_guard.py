"""No command or call overwrites anything of the user's, and no result tells where their files are."""

import os
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import crninfer
from crninfer import InputError
from crninfer.cli import app

SIMULATE = "simulate model.txt --initial A=1,*=0 --times 0:8:17 --noise 0.02"
INFER = "infer runs.csv --candidates library.txt --workers 1"
GENERATE = "generate rank-50 --metabolites 6 --reactions 6 --frames 5"
SUGGEST = "suggest table.csv --batch 2"


def run(line):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "model.txt").write_text("A -> B; 0.5\n")
    (folder / "library.txt").write_text("A <-> B\n2 A -> B\n")
    (folder / "table.csv").write_text("T,Yield\n20,5\n40,30\n60,\n80,\n90,\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run(f"{SIMULATE} --out runs.csv")
        run(f"{INFER} --out before")
    return folder


@pytest.fixture
def lab(original, tmp_path, monkeypatch):
    """The working folder, with a mechanism, candidates, data, their result and a table of yields."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "lab"))
    return Path.cwd()


@pytest.fixture
def refused(lab, monkeypatch):
    def refused(line, message):
        before = everything(lab)
        with monkeypatch.context() as patch:
            for work in (
                "api.infer",
                "api.fit",
                "ode.simulate.solve_network",
                "studies.metabolic.generate",
                "planning.kinetics.design.design",
                "planning.yields.suggest.suggest",
            ):
                patch.setattr(f"crninfer.{work}", None)  # the refusal comes first
            with pytest.raises(InputError, match=message):
                run(line)
        assert everything(lab) == before

    return refused


@pytest.mark.parametrize("command", ["design before", SUGGEST])
def test_a_sheet_is_replaced_until_it_is_filled_in(refused, command):
    run(f"{command} --out next.csv")
    run(f"{command} --seed 1 --out next.csv")
    pd.read_csv("next.csv").fillna(0.3).to_csv("next.csv", index=False)
    refused(f"{command} --out next.csv", "next.csv: changed.*move it away")
    os.rename("next.csv", "filled.csv")
    run(f"{command} --out next.csv")


@pytest.mark.parametrize("command", [SIMULATE, GENERATE, INFER])
def test_running_again_works(lab, command):
    run(f"{command} --out again")
    before = everything(lab)
    run(f"{command} --seed 1 --out again")
    assert everything(lab).keys() == before.keys() and everything(lab) != before


def test_the_data_behind_a_result_are_spared_from_another_folder(lab, refused, monkeypatch):
    (lab / "sub").mkdir()
    monkeypatch.chdir("sub")
    refused("design ../before --out ../runs.csv", "runs.csv: given as input")
    (lab / "before" / ".crninfer.json").unlink()
    refused("design ../before --out ../runs.csv", "runs.csv: in use for simulated data")
    (lab / ".crninfer.json").write_text("damaged")
    refused("design ../before --out ../runs.csv", "runs.csv: already there")


def test_a_result_does_not_land_on_the_users_files(refused):
    shutil.copy("runs.csv", "reactions.csv")
    Path("report.html").write_text("mine")
    message = "reactions.csv, model.txt: given as input; report.html: already there"
    refused("fit reactions.csv --reactions model.txt --out .", message)


@pytest.mark.parametrize("option", ["--candidates", "--keep", "--exclude", "--initial", "--formulas"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_spared_though_crninfer_wrote_it(lab, refused, option, link):
    if link:
        link(lab / "before" / "model.txt", "alias.txt")
    given = "alias.txt" if link else "before/../before/model.txt"
    refused(f"infer runs.csv {option} {given} --out before", "model.txt: given as input")


def test_single_files(refused):
    os.symlink("runs.csv", "link.csv")
    Path("mine.png").write_text("mine")
    refused(f"{SIMULATE} --out model.txt", "model.txt: given as input")
    refused(f"{SIMULATE} --out link.csv", "link.csv: a link")
    refused(f"{SIMULATE} --out before", "before: a folder")
    refused(f"{SIMULATE} --out model.txt/a.csv", "must be a folder")
    refused(f"{SUGGEST} --prices runs.csv --out runs.csv", "runs.csv: given as input")
    refused(f"{SUGGEST} --out next.csv --report mine.png", "mine.png: already there")
    refused(f"{SUGGEST} --out a.png --report a.png", "one file")
    refused("design before --out mine.csv", "mine.png: already there")


@pytest.mark.parametrize("name", ["data.csv", "candidates.txt"])
def test_generate_spares_what_it_did_not_write(refused, name):
    Path(name).write_text("mine")
    refused(f"{GENERATE} --out .", f"{name}: already there")


def test_python_spares_its_inputs_after_a_change_of_folder(lab, monkeypatch):
    result = crninfer.fit("runs.csv", "before/model.txt", starts=1, workers=1)
    monkeypatch.chdir("before")
    with pytest.raises(InputError, match="model.txt: given as input"):
        result.save(".")
    crninfer.load(".").save(".")


def test_a_result_holds_names_and_its_follow_up_finds_the_files(lab, monkeypatch):
    private = lab / "Smith, J"
    private.mkdir()
    data = pd.read_csv("runs.csv")
    data.rename(columns={"time": "time (min)"}).to_csv(private / "a, first.csv", index=False)
    data.assign(time=data.time * 60).rename(columns={"time": "time (s)"}).to_csv(
        private / "b.csv", index=False
    )
    files = [str(private / name) for name in ("a, first.csv", "b.csv")]
    run(shlex.join(["infer", *files, "--candidates", shutil.move("library.txt", private), "--out", "found"]))
    result = crninfer.load("found")
    assert (result.data.source, result.settings["candidates"]) == ("a, first.csv, b.csv", "library.txt")
    assert "times in b.csv" in " ".join(result.data.notes)
    assert not any(b"Smith" in path.read_bytes() for path in Path("found").glob("[!.]*"))

    monkeypatch.chdir("before")
    printed = run("design ../found --out next.csv")
    assert str(lab) not in printed
    assert not any(str(lab).encode() in content for content in everything(lab).values() if content)
    assert len(follow(printed).data.runs) == 3 and not Path("next_earlier.csv").exists()


def test_a_follow_up_works_when_the_data_have_gone(lab):
    os.remove("runs.csv")
    os.rename("library.txt", "before/library.txt")
    printed = run("design before --out next.csv")
    assert "Not found from here: library.txt" in printed
    after = follow(printed.replace("--candidates library.txt", "--candidates before/library.txt"))
    assert after.data.runs[0].values.tolist() == crninfer.load("before").data.runs[0].values.tolist()


def test_a_distant_input_is_not_noted(lab, monkeypatch):
    monkeypatch.setenv("HOME", str(lab))
    run(f"{INFER} --out ../outside")
    assert "lab" not in Path("../outside/.crninfer.json").read_text()


def follow(printed):
    """Fill in next.csv from the true mechanism, and run the command that design printed."""
    sheet = pd.read_csv("next.csv")
    sheet.iloc[1:, 2:] = crninfer.simulate(
        "A -> B; 0.5", sheet.iloc[0, 2:].tolist(), sheet.iloc[1:, 1]
    ).values
    sheet.to_csv("next.csv", index=False)
    run(
        next(line for line in printed.splitlines() if line.startswith("  crninfer")).removeprefix(
            "  crninfer"
        )
    )
    after = crninfer.load("next_result")
    assert after.network.reactions[0].k == pytest.approx(0.5, rel=0.05)
    return after
