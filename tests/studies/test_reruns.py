"""Small runs of the workflow itself, in a copy of the checkout whose package can be edited."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parents[2]
TINY = ("--configfile", "config/tiny.yaml")


@pytest.fixture
def checkout(tmp_path):
    for name in ("src", "scripts", "workflow", "config", "envs", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)  # with the compiled kernels
    shutil.copy(ROOT / "Snakefile", tmp_path)
    return tmp_path


def snakemake(checkout, *options, status=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings = {"PYTHONPATH": str(checkout / "src"), "PATH": path, "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "snakemake", *options, "--cores", "1", "--show-failed-logs"]
    done = subprocess.run(command, cwd=checkout, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def pending(checkout, *options):
    return set(
        re.findall(r"^(?:local)?rule (\w+):", snakemake(checkout, *options, "--dry-run"), re.MULTILINE)
    )


def append(path, text="\n"):
    path.write_text(path.read_text() + text)


def test_an_edit_reruns_what_it_affects_and_odd_arguments_survive(checkout):
    (checkout / "keep.txt").write_text("A -> B\n")
    shutil.copy(checkout / "examples/runs.csv", checkout / "runs {a}.csv")
    rows = "name\tdata\toptions\nodd\truns {a}.csv\t--keep=keep.txt --ignore '' --seed 7\n"
    (checkout / "config/tiny.tsv").write_text(rows)
    targets = ("results/datasets/odd/result.json", "results/suites/study/1-4.parquet", *TINY)
    (folder := checkout / "results/datasets/odd").mkdir(parents=True)
    (folder / "overlay.svg").write_text("from an earlier result")
    (folder / "notes.txt").write_text("mine")
    snakemake(checkout, *targets)
    assert (folder / "notes.txt").exists() and not (folder / "overlay.svg").exists()
    assert pending(checkout, *targets) == set()

    package = checkout / "src/crninfer"
    for file, rules in [
        (checkout / "runs {a}.csv", {"analyse_dataset"}),
        (package / "reporting/html/templates/style.css", {"analyse_dataset"}),
        (package / "selection/search/prior.py", {"analyse_dataset", "suites_cases"}),
        (package / "studies/defaults/suites.py", {"suites_cases"}),
        (package / "ode/stiff.py", {"kernels", "analyse_dataset", "suites_cases"}),
        (checkout / "keep.txt", {"analyse_dataset"}),
    ]:
        before = file.read_bytes()
        append(file)
        assert pending(checkout, *targets) == rules, file
        file.write_bytes(before)


def test_published_studies_come_from_a_server_or_a_folder_with_their_hash(checkout):
    (served := checkout / "served").mkdir()
    workbook, times, rng = served / "Table 1 [a].xlsx", np.linspace(0, 4, 15), np.random.default_rng(0)
    with pd.ExcelWriter(workbook) as sheets:
        for start in (0.5, 1.0, 2.0):
            left = start / (1 + start * times)  # second order
            run = pd.DataFrame({"A": left, "P": start - left}) + rng.normal(0, 0.005, (15, 2))
            run.insert(0, "t", times)
            run.to_excel(sheets, sheet_name=f"from {start}", index=False)
    sha256 = hashlib.sha256(workbook.read_bytes()).hexdigest()

    def configure(sha256, **source):
        row = f"name\tfollowed\tconsumed\torders\tfile\tsha256\none\tP\tA\tA=2\t{workbook.name}\t{sha256}\n"
        (checkout / "list.tsv").write_text(row)
        section = {"catalogue": "list.tsv", "url": f"http://127.0.0.1:{server.server_port}", **source}
        (checkout / "own.yaml").write_text(yaml.dump({"studies": ["published"], "published": section}))
        return "published", "--configfile", "own.yaml"

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert "download failed" in snakemake(checkout, *configure("0" * 64), status=1)
            assert not list(checkout.glob("results/downloads/*/*"))
            snakemake(checkout, *configure(sha256))
        finally:
            server.shutdown()
    (study,) = pd.read_parquet(checkout / "results/tables/published_studies.parquet").itertuples()
    assert study.error < 0.03 and study.inside > 0.8 and study.consumed and study.orders_right == 1
    assert f"The median error is {study.error:.1%}" in (checkout / "results/published.html").read_text()

    append(checkout / "src/crninfer/studies/planning/yield_tables.py")
    assert pending(checkout, *configure(sha256)) == set()
    assert "not the published file" in snakemake(checkout, *configure("0" * 64, folder="served"), status=1)
