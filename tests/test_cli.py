import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crninfer

PROGRAM = Path(sys.executable).with_name("crninfer")


def run(line, folder):
    return subprocess.run([PROGRAM, *shlex.split(line)], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds model.txt, library.txt, and data.csv as the command line simulates it."""
    folder = tmp_path_factory.mktemp("cli")
    (folder / "model.txt").write_text("A -> B; 0.5\nB -> C; 0.3\n")
    (folder / "library.txt").write_text("A <-> B\nB <-> C\nA <-> C\n")
    done = run("simulate model.txt --initial A=1,*=0 --times 0:10:41 --noise 0.005 --out data.csv", folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_simulate_follows_the_exact_solution(folder):
    data = pd.read_csv(folder / "data.csv")
    assert list(data.columns) == ["time", "A", "B", "C"]
    assert np.std(data.A - np.exp(-0.5 * data.time)) == pytest.approx(0.005, rel=0.3)


def test_a_loading_is_not_listed_among_the_species(folder, tmp_path):
    pd.read_csv(folder / "data.csv").assign(Pd=0.02).to_csv(tmp_path / "data.csv", index=False)
    done = run(f"fit data.csv --reactions {folder / 'model.txt'} --out result", tmp_path)
    assert "3 species (no unit): A, B, C\n  Loadings, steady in each run: Pd\n" in done.stdout


@pytest.mark.parametrize(
    "command",
    [
        "fit --reactions model.txt",
        "infer",
        "infer --candidates library.txt --penalty horseshoe --select threshold",
    ],
)
def test_a_command_says_what_it_read_and_saves_the_whole_folder(folder, tmp_path, command):
    done = run(f"{command} data.csv --initial A=1,*=0 --out {tmp_path}", folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Read data.csv") and "k·[B]" in done.stdout
    assert {"result.json", "reactions.csv", "model.txt", "model.xml", "report.html"} <= {
        p.name for p in tmp_path.iterdir()
    }
    saved = json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))
    found = {r["equation"]: r["k"] for r in saved["networks"][0]["reactions"]}
    assert found == pytest.approx({"A -> B": 0.5, "B -> C": 0.3}, rel=0.02)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit missing.csv --reactions model.txt --out kept", 2, "missing.csv"),
        ("fit data.csv --reactions data.csv --out kept", 2, "data.csv, line 1"),
        ("infer data.csv --penalty l2 --out kept", 2, "penalty must be one of"),
        ("infer data.csv --out model.txt", 2, "must be a folder"),
        ("simulate model.txt --initial A=1,*=0 --times 0:10 --out kept/new.csv", 2, "START:STOP:COUNT"),
        ("simulate model.txt --initial A=1,*=0 --times 0:9:5 --noise 1e300 --out kept/a.csv", 2, "--noise"),
        ("simulate model.txt --initial A=1e308,*=0 --times 0:9:5 --out kept/a.csv", 2, "a larger unit"),
        ("generate rank-50 --reactions 1000000000 --out kept", 2, "reactions, and the limit is 20,000"),
        ("generate pure --metabolites 1000000 --frames 2 --out kept", 2, "the limit is 5,000"),
        ("generate pure --runs 20000 --frames 2 --out kept", 2, "the limit is 10,000"),
        ("generate pure --frames 1000000 --out kept", 2, "the limit is 20,000,000"),
        ("generate pure --noise 1e308 --out kept", 2, "noise is a share"),
        ("simulate boom.txt --initial A=1 --times 0:10:5 --out kept/boom.csv", 1, "blows up"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(folder, line, status, message):
    (folder / "boom.txt").write_text("2 A -> 3 A; 1\n")
    (folder / "kept").mkdir(exist_ok=True)
    (folder / "kept" / "notes.txt").write_text("earlier")
    done = run(line, folder)
    assert done.returncode == status
    assert message in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
    assert [path.read_text() for path in (folder / "kept").iterdir()] == ["earlier"]


def test_ctrl_c_stops_a_long_fit_and_keeps_the_earlier_result(folder, tmp_path):
    assert run(f"fit data.csv --reactions model.txt --out {tmp_path}", folder).returncode == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    line = f"infer data.csv --optimiser bfgs --starts 100000 --out {tmp_path}"
    with subprocess.Popen(
        [PROGRAM, *line.split()], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        time.sleep(1)
        job.send_signal(signal.SIGINT)
        assert b"Traceback" not in job.communicate(timeout=60)[1]
    assert job.returncode == 130
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_no_numerics():
    code = "import sys, crninfer.cli; print(sorted({'numpy', 'pandas', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_format_1_result_opens_whole():
    folder = Path(__file__).with_name("fixtures") / "format-1"
    result = crninfer.load(folder)
    assert result.data.digest() == json.loads((folder / "result.json").read_bytes())["input_hash"]
    assert result.predict([0, 2]).shape[0] == 2
