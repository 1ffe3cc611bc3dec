"""Simulate the guides' data, with a laboratory's ordinary errors: python examples/simulate.py FOLDER."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import crninfer

# Standard deviations, as shares. README.md describes them.
WEIGHING, SPEED, CALIBRATION, ALIQUOT, NOISE, FLOOR = 0.02, 0.03, 0.02, 0.01, 0.01, 0.003


def measure(
    model: Sequence[str],
    runs: Mapping[str, Mapping[str, float]],
    times: Sequence[float],
    columns: Sequence[str],
    additions: Path | None = None,
) -> pd.DataFrame:
    """What an analyst would record of these runs. Every rate of the model has the factor `speed`."""
    rng, frames = np.random.default_rng(0), []
    for name, start in runs.items():
        weighed = {
            key: value if key in ("temperature", "volume") else value * rng.normal(1, WEIGHING)
            for key, value in start.items()
        }
        weighed |= {"speed": rng.normal(1, SPEED), "*": 0}
        course = crninfer.simulate(model, weighed, times, additions=additions).to_frame()
        frames.append(course.assign(run=name))
    table = pd.concat(frames, ignore_index=True)
    values = table[list(columns)].to_numpy()
    values = values * rng.normal(1, CALIBRATION, len(columns)) * rng.normal(1, ALIQUOT, (len(table), 1))
    values += rng.normal(0, np.hypot(NOISE * values, FLOOR * values.max(axis=0)))
    return table[["run", "time"]].join(pd.DataFrame(values, columns=list(columns)))


def nominal(table: pd.DataFrame, runs: Mapping[str, Mapping[str, float]], name: str) -> pd.Series:
    """What the notebook says was charged."""
    return table["run"].map(lambda run: runs[run][name])


def peaks(table: pd.DataFrame, unit: str, time_unit: str, decimals: int) -> pd.DataFrame:
    """As a chromatograph reports them: rounded, and never below zero."""
    species = table.columns[2:]
    table = table.assign(**{name: table[name].clip(lower=0).round(decimals) for name in species})
    return table.rename(columns={"time": f"time ({time_unit})"} | {s: f"{s} ({unit})" for s in species})


def acylation() -> pd.DataFrame:
    model = [
        "diol + Ac2O -> monoester; rate = speed * 6e-5 * DMAP * diol * Ac2O",
        "monoester + Ac2O -> diester; rate = speed * 1.2e-5 * DMAP * monoester * Ac2O",
    ]
    runs = {
        "standard": {"diol": 100, "Ac2O": 150, "DMAP": 5},
        "more DMAP": {"diol": 100, "Ac2O": 150, "DMAP": 10},
        "more Ac2O": {"diol": 100, "Ac2O": 250, "DMAP": 5},
        "less diol": {"diol": 50, "Ac2O": 150, "DMAP": 5},
    }
    times = [0, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120]
    table = peaks(measure(model, runs, times, ["diol", "Ac2O", "monoester", "diester"]), "mM", "min", 1)
    table.insert(1, "DMAP (mM)", nominal(table, runs, "DMAP"))
    table.loc[17, "monoester (mM)"] -= 20  # a slip in typing
    table.loc[29, table.columns[3:]] = np.nan  # a lost vial
    return table


def heck() -> pd.DataFrame:
    model = ["ArBr + acrylate -> cinnamate; rate = speed * 0.012 * Pd^0.5 * acrylate"]
    runs = {
        "standard": {"ArBr": 200, "acrylate": 160, "Pd": 2},
        "more ArBr": {"ArBr": 320, "acrylate": 160, "Pd": 2},
        "less acrylate": {"ArBr": 200, "acrylate": 80, "Pd": 2},
        "less Pd": {"ArBr": 200, "acrylate": 160, "Pd": 0.5},
    }
    times = [0, 5, 10, 20, 30, 45, 60, 80, 100, 120, 150, 180]
    table = peaks(measure(model, runs, times, ["ArBr", "acrylate", "cinnamate"]), "mM", "min", 1)
    table.insert(1, "Pd (mM)", nominal(table, runs, "Pd"))
    return table


def phosphatase() -> pd.DataFrame:
    model = ["S -> P; rate = speed * 10 * E * S / (50 * (1 + I / 20) + S)"]
    runs = {
        f"{row}{column}": {"S": substrate, "I": inhibitor, "E": 0.005}
        for row, inhibitor in zip("ABC", (0, 25, 100))
        for column, substrate in enumerate((20, 50, 150, 400), start=1)
    }
    table = measure(model, runs, range(0, 601, 60), ["P"])
    return pd.DataFrame(
        {
            "well": table["run"],
            "substrate (µM)": nominal(table, runs, "S"),
            "inhibitor (µM)": nominal(table, runs, "I"),
            "enzyme (nM)": 5,
            "time (s)": table["time"],
            "A405": (0.018 * table["P"] + 0.045).round(3),
        }
    )


def stability() -> pd.DataFrame:
    model = [
        "drug -> acid; speed * 2e-4; Ea=85",
        "drug -> epimer; speed * 3e-5; Ea=105",
        "reference temperature = 25 °C",
    ]
    runs = {f"oven {t}": {"drug": 10, "temperature": t} for t in (50, 60, 70, 80)}
    times = [0, 1, 2, 4, 7, 10, 14, 21, 28]
    table = peaks(measure(model, runs, times, ["drug", "acid", "epimer"]), "mM", "days", 2)
    table.insert(1, "temperature (°C)", nominal(table, runs, "temperature"))
    return table


def fed_batch() -> pd.DataFrame:
    model = ["amine + bromide -> mono; speed * 0.09", "mono + bromide -> di; speed * 0.025"]
    runs, feed = {"fed": {"amine": 1, "volume": 10}}, Path(__file__).with_name("dosing") / "feed.csv"
    table = measure(model, runs, range(0, 121, 5), ["amine", "bromide", "mono", "di"], feed)
    return peaks(table, "M", "min", 3).drop(columns="run")


def hydrogenation() -> pd.DataFrame:
    model = [
        "alkyne -> alkene; speed * 0.05",
        "alkene -> alkane; speed * 0.008",
        "alkyne -> alkane; speed * 0.006",
    ]
    runs = {"dilute": {"alkyne": 50}, "strong": {"alkyne": 100}}
    times = [0, 5, 10, 15, 20, 30, 45, 60, 90, 120]
    return peaks(measure(model, runs, times, ["alkyne", "alkene", "alkane"]), "mM", "min", 1)


def soil() -> pd.DataFrame:
    model = ["parent -> 0; rate = speed * parent / (10 + time)"]
    runs = {"flask 1": {"parent": 100}, "flask 2": {"parent": 100}}
    return peaks(measure(model, runs, [0, 1, 3, 7, 14, 28, 56, 90, 120], ["parent"]), "%", "days", 1)


def files() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "acylation.csv", acylation()
    yield "heck.csv", (whole := heck())
    yield "heck_pilot.csv", whole[whole["run"] == "standard"]
    yield "enzyme/phosphatase.csv", phosphatase()
    yield "temperatures/stability.csv", stability()
    yield "dosing/fed_batch.csv", fed_batch()
    yield "compare/hydrogenation.csv", hydrogenation()
    yield "compare/soil.csv", soil()


if __name__ == "__main__":
    for name, table in files():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False, float_format="%g")
