import importlib.util
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import crninfer

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and benchmarks that sits beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail("../shared/data is missing")
        pytest.skip("the public data in ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def measure():
    """Simulates runs of a network with noise; returns the data and the table of initial values."""

    def simulate_runs(reactions, starts, times, sd=0.01, columns=None, seed=0, rho=0.0, share=0.0):
        rng, frames = np.random.default_rng(seed), []
        for i, start in enumerate(starts):
            network = reactions[i] if isinstance(reactions, tuple) else reactions
            frame = crninfer.simulate(network, start, times).to_frame()
            names = list(columns or frame.columns[1:])
            errors = rng.normal(size=(len(times), len(names)))
            for row in range(1, len(errors)):
                errors[row] = rho * errors[row - 1] + np.sqrt(1 - rho**2) * errors[row]
            values = frame[names] + np.hypot(sd, share * frame[names]) * errors
            frames.append(values.assign(time=times, experiment=f"r{i}"))
        labels = [f"r{i}" for i in range(len(starts))]
        return pd.concat(frames, ignore_index=True), pd.DataFrame(starts).assign(experiment=labels)

    return simulate_runs


@pytest.fixture(scope="session")
def recovery(shared):
    """The shared benchmark of network recovery, as a module."""
    spec = importlib.util.spec_from_file_location("recovery", shared / "bench" / "recovery.py")
    module = sys.modules["recovery"] = importlib.util.module_from_spec(spec)
    with mock.patch.object(sys, "dont_write_bytecode", True):
        spec.loader.exec_module(module)
    return module
