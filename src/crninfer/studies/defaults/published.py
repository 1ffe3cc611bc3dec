"""Default inference on published kinetic studies, judged by how it predicts runs that were left out."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError, InputError
from crninfer.files import PathLike
from crninfer.studies.defaults import trials
from crninfer.studies.defaults.trials import Call, Row

_LEFT_OUT = 4  # runs of a study at most, spread over its sheets; each costs a search
_SLACK = 0.02  # of the range, since bands are for the curve and the points are noisy
_ORDER_TOLERANCE = 0.35  # tells whole orders apart, and is as close as the references are known
_STEP = 1.25  # the factor by which an amount is moved each way to read its order


def read_workbook(path: PathLike, sha256: str) -> pd.DataFrame:
    """A sheet a run, with time in its first column."""
    if hashlib.sha256(Path(path).read_bytes()).hexdigest() != sha256:
        raise InputError(f"{path}: not the published file, whose SHA-256 is {sha256}.")
    runs = []
    for name, sheet in pd.read_excel(path, sheet_name=None, engine="calamine").items():
        sheet.columns = ["time", *sheet.columns[1:].astype(str).str.strip()]
        runs.append(sheet.dropna(how="all").assign(experiment=name))
    return pd.concat(runs, ignore_index=True)


def _start(result: Any, run: pd.DataFrame) -> pd.Series:
    """Its first row, in the names that the result uses."""
    used = {*result.species, *result.to_dict().get("conditions", ())}
    return run.iloc[0][[name for name in run if name in used]].dropna().astype(float).clip(lower=0)


def _left_out(infer: Call, data: pd.DataFrame, name: str, followed: str) -> Row:
    run = data[data["experiment"] == name].dropna(subset=followed)
    result, row = trials.timed(infer, data[data["experiment"] != name])
    row = {"run": name, "error": 1.0, "inside": 0.0} | row
    if result is None:
        return row
    try:
        got = result.predict(run["time"] - run["time"].iloc[0], _start(result, run).to_dict(), bands=True)
    except trials.FAILURES as error:
        return row | {"failure": str(error)}
    seen = run[followed].to_numpy()
    mean, low, high = ((got[followed + end] - seen) / np.ptp(seen) for end in ("", "_low", "_high"))
    return row | {"error": np.sqrt(np.mean(mean**2)), "inside": np.mean((low < _SLACK) & (high > -_SLACK))}


def _order(result: Any, run: pd.DataFrame, followed: str, name: str) -> float:
    """How the time to a fifth of the run's change shortens with more of `name`; NaN if it is never reached."""
    start, times = _start(result, run), np.linspace(0, 3 * run["time"].max(), 3001)
    if name not in start:
        return 0.0

    def wait(factor: float) -> float:
        curve = result.predict(times, start.to_dict() | {name: factor * start[name]})[followed]
        progress = (curve - curve[0]).abs().cummax() / (run[followed].max() - run[followed].min())
        return float(np.interp(0.2, progress, times, right=np.nan))

    try:
        return np.log(wait(1 / _STEP) / wait(_STEP)) / np.log(_STEP**2)
    except ComputationError:
        return np.nan


def score_study(infer: Call, path: PathLike, name: str, study: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """The tables `runs`, with a row for each run left out, and `studies`, with one row."""
    data, followed = read_workbook(path, study["sha256"]), study["followed"]
    labels = data["experiment"].unique()
    chosen = labels[np.unique(np.linspace(0, len(labels) - 1, _LEFT_OUT).astype(int))]
    runs = pd.DataFrame([{"study": name} | _left_out(infer, data, label, followed) for label in chosen])
    result, whole = trials.timed(infer, data)
    found, first = result.best.estimates if result else (), data[data["experiment"] == labels[0]]
    references = study["orders"].items() if result else ()
    row = {
        "study": name,
        "error": runs["error"].median(),
        "inside": runs["inside"].mean(),
        "consumed": any(all(e.reaction.change.get(s, 0) < 0 for s in study["consumed"]) for e in found),
        "orders": len(study["orders"]),
        "orders_right": sum(
            abs(_order(result, first, followed, species) - order) <= _ORDER_TOLERANCE
            for species, order in references
        ),
        "reactions": len(found),
        "law": "; ".join(f"{each.reaction.equation}: {each.rate_law}" for each in found),
    }
    return {"runs": runs, "studies": pd.DataFrame([row | whole])}
