"""The options that name columns reach the reader from Python and from the command line."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import crninfer
from crninfer.cli import app

TIMES = np.arange(0, 12.0, 1.5)
NOISE = np.random.default_rng(0).normal(0, 0.002, len(TIMES))
FRAME = pd.DataFrame(
    {"pot": 7, "when": TIMES, "what": "A", "much": np.exp(-0.2 * TIMES) + NOISE, "lamp": 2.5}
)


def test_keywords():
    result = crninfer.fit(FRAME, ["A -> 0"], time="when", run=1, species="what", condition=["lamp"], starts=2)
    assert (result.data.columns, result.data.conditions, result.data.runs[0].name) == (("A",), ("lamp",), "7")


def test_options(tmp_path):
    FRAME.to_csv(tmp_path / "runs.csv", index=False)
    options = ["--time", "2", "--run", "pot", "--species", "what", "--condition", "lamp"]
    done = CliRunner().invoke(
        app, ["infer", str(tmp_path / "runs.csv"), *options, "--out", str(tmp_path / "out")]
    )
    assert done.exit_code == 0
    assert "1 run: 7" in done.output and "Conditions: lamp 2.5" in done.output
