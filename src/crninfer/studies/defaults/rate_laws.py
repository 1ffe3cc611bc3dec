"""Default inference on other rate laws, judged by its prediction of a run outside the data's range."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crninfer.studies.defaults import trials
from crninfer.studies.defaults.kinetics import FAMILIES, TIMES, System
from crninfer.studies.defaults.trials import Call, Row

_RIGHT = 0.03  # of the run's largest change: about what a second run would show at 2% noise
_SLACK = 0.002  # for a band that closes where a value is known, as at time 0
_HEADINGS = {"temperature": "T/K"}
_MISSED = {"right": False, "error": 1.0, "inside": 0.0, "reactions": False}


def _visible(changes: Iterable[Mapping[str, float]], columns: list[str]) -> set[tuple[float, ...]]:
    return set(filter(any, (tuple(change.get(name, 0) for name in columns) for change in changes)))


def _score(result: Any, system: System, true: np.ndarray) -> Row:
    columns, setting = list(system.initial), system.setting(-1)
    got = result.predict(TIMES, initial=setting, bands=True)
    mean, low, high = (got[[name + end for name in columns]].to_numpy() for end in ("", "_low", "_high"))
    error = np.sqrt(np.mean((mean - true) ** 2)) / np.ptp(true, axis=0).max()
    found = (reaction.change for reaction in result.network.reactions)
    return {
        "right": error < _RIGHT,
        "error": error,
        "inside": np.mean((low - _SLACK <= true) & (true <= high + _SLACK)),
        "reactions": _visible(found, columns) == _visible(system.changes(), columns),
    }


def _trial(infer: Call, family: str, noise: float, case: int, seed: int) -> Row:
    rng = trials.stream(family, case, seed)
    system = FAMILIES[family](rng)
    *fitted, held_out = system.curves()
    values = rng.normal(fitted, noise * np.max(fitted, axis=(0, 1)))
    starts = np.array(list(system.initial.values())).T[:-1]
    data, initial = trials.as_tables(list(system.initial), TIMES, values, starts)
    for name, levels in system.conditions.items():
        data[_HEADINGS.get(name, name)] = np.repeat(levels[:-1], len(TIMES))
    result, run = trials.timed(infer, data, initial=initial)
    scores, found = _MISSED, ""
    if result is not None:
        found = "; ".join(f"{each.reaction.equation}: {each.rate_law}" for each in result.best.estimates)
        try:
            scores = _score(result, system, held_out)
        except trials.FAILURES as error:
            run["failure"] = str(error)
    key = {"family": family, "noise": noise, "case": case, "seed": seed}
    return key | {"truth": "\n".join(system.reactions), "found": found} | scores | run


def run_cases(infer: Call, family: str, noise: float, cases: Iterable[int], seed: int) -> pd.DataFrame:
    return pd.DataFrame([_trial(infer, family, noise, case, seed) for case in cases])
