"""How often 95% intervals hold the truth, and the default starts reach the best optimum.

python benchmarks/intervals.py --cases 200 --seed 2027

Each case draws its own constants. SciPy makes the data, and `fit` gets default settings and no guesses.
The best optimum is the better of what many more starts find and of what a start at the truth finds.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.constants import R
from scipy.integrate import solve_ivp
from timing import duration, header, row

import crninfer

NOISE = 0.02  # of each column's largest value
MANY_STARTS = 100
SAME_OPTIMUM = 0.1  # in ln L, which moves an estimate by under half its standard error


class Case(NamedTuple):
    data: pd.DataFrame
    reactions: list[str]
    truth: dict[str, float]
    initial: pd.DataFrame | None = None


@dataclass(frozen=True)
class Bench:
    """Draws constants and measures runs, in units where a usual amount and a usual time have these sizes."""

    rng: np.random.Generator
    amount: float = 1.0
    time: float = 1.0

    def near(self, size: float, factor: float = 2.0) -> float:
        return float(size * factor ** self.rng.uniform(-1, 1))

    def run(self, rates: Callable, start: dict[str, float], samples: int = 13, **conditions) -> pd.DataFrame:
        times = np.linspace(0, 10 * self.time, samples)
        tolerances = {"rtol": 1e-10, "atol": 1e-12 * self.amount}
        solved = solve_ivp(rates, times[[0, -1]], [*start.values()], "LSODA", times, **tolerances)
        return pd.DataFrame({"time": times, **dict(zip(start, solved.y)), **conditions})

    def measure(self, runs: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
        data = pd.concat([run.assign(experiment=f"r{i}") for i, run in enumerate(runs)], ignore_index=True)
        errors = self.rng.normal(size=(len(data), len(columns)))
        data[columns] += NOISE * data[columns].max().to_numpy() * errors
        return data


def inhibition(bench: Bench) -> Case:
    """The enzyme and the inhibitor are columns of loadings, and only the product is measured."""
    c = bench.amount
    kcat, km, ki = bench.near(40 / bench.time), bench.near(c), bench.near(0.5 * c)
    design = [(0.5, 0.005, 0), (2, 0.01, 0), (5, 0.02, 0), (2, 0.01, 1), (5, 0.02, 1), (5, 0.02, 4)]
    runs = []
    for substrate, enzyme, inhibitor in c * np.array(design):

        def rates(_, x, enzyme=enzyme, inhibitor=inhibitor):
            rate = kcat * enzyme * x[0] / (km * (1 + inhibitor / ki) + x[0])
            return [-rate, rate]

        runs.append(bench.run(rates, {"S": substrate, "P": 0.0}, E=enzyme, I=inhibitor))
    data = bench.measure(runs, ["P"])
    initial = data.groupby("experiment", as_index=False).S.first().assign(P=0.0)
    law = "S -> P; rate = kcat * E * S / (Km * (1 + I / Ki) + S)"
    return Case(data.drop(columns="S"), [law], {"kcat": kcat, "Km": km, "Ki": ki}, initial)


def saturation(bench: Bench) -> Case:
    vmax, km = bench.near(0.8 * bench.amount / bench.time, 1.4), bench.near(bench.amount)
    run = bench.run(lambda _, x: -vmax * x / (km + x), {"S": 4 * bench.amount}, 25)
    return Case(bench.measure([run], ["S"]), ["S -> 0; rate = Vmax * S / (Km + S)"], {"Vmax": vmax, "Km": km})


def orders(bench: Bench) -> Case:
    c, (a, b) = bench.amount, bench.rng.uniform(0.5, 2.0, 2).tolist()
    k = bench.near(0.3 / bench.time) * c ** (1 - a - b)

    def rates(_, x):
        return k * max(x[0], 0) ** a * max(x[1], 0) ** b * np.array([-1, -1, 1])

    runs = [bench.run(rates, {"A": x * c, "B": y * c, "P": 0.0}) for x, y in [(1, 1), (1, 2), (2, 1)]]
    truth = {"k": k, "a": a, "b": b}
    return Case(bench.measure(runs, ["A", "B", "P"]), ["A + B -> P; k; order A=a B=b"], truth)


def one_order(bench: Bench) -> Case:
    n = float(bench.rng.uniform(0.5, 2.5))
    k = bench.near(0.3 / bench.time) * bench.amount ** (1 - n)
    run = bench.run(lambda _, x: -k * np.maximum(x, 0) ** n, {"A": bench.amount}, 25)
    return Case(bench.measure([run], ["A"]), ["A -> 0; k; order A=n"], {"k": k, "n": n})


def _arrhenius(k: float, energy: float, kelvin: float) -> float:
    """With k at 310 K, which is the middle of each design here."""
    return k * np.exp(-1000 * energy / R * (1 / kelvin - 1 / 310))


def temperatures(bench: Bench) -> Case:
    truth = {"k1": bench.near(0.4 / bench.time), "k2": bench.near(0.15 / bench.time)}
    truth |= {"Ea_k1": bench.rng.uniform(30, 90), "Ea_k2": bench.rng.uniform(30, 90)}
    runs = []
    for kelvin in (295.0, 305.0, 315.0, 325.0):
        k1, k2 = (_arrhenius(truth[k], truth[f"Ea_{k}"], kelvin) for k in ("k1", "k2"))

        def rates(_, x, k1=k1, k2=k2):
            return [-k1 * x[0], k1 * x[0] - k2 * x[1], k2 * x[1]]

        runs.append(bench.run(rates, {"A": bench.amount, "B": 0.0, "C": 0.0}, **{"T (K)": kelvin}))
    return Case(bench.measure(runs, ["A", "B", "C"]), ["A -> B; k1", "B -> C; k2"], truth)


def three_baths(bench: Bench) -> Case:
    """One reaction at three temperatures, which leaves little to show whether runs differ in rate."""
    k, energy, runs = bench.near(0.3 / bench.time), bench.rng.uniform(30, 90), []
    for kelvin in (295.0, 310.0, 325.0):
        change = _arrhenius(k, energy, kelvin) * np.array([-1, 1])
        start = {"A": bench.amount, "B": 0.0}
        runs.append(bench.run(lambda _, x, change=change: x[0] * change, start, **{"T (K)": kelvin}))
    return Case(bench.measure(runs, ["A", "B"]), ["A -> B; k"], {"k": k, "Ea_k": energy})


def ramp(bench: Bench) -> Case:
    k, energy = bench.near(0.2 / bench.time), bench.rng.uniform(30, 90)

    def rates(t, x):
        return _arrhenius(k, energy, 290 + 4 * t / bench.time) * x[0] * np.array([-1, 1])

    run = bench.run(rates, {"A": bench.amount, "B": 0.0}, 25, **{"T (K)": np.linspace(290, 330, 25)})
    return Case(bench.measure([run], ["A", "B"]), ["A -> B; k"], {"k": k, "Ea_k": energy})


SEVERAL_RUNS, ONE_RUN = (inhibition, orders, temperatures, three_baths), (saturation, one_order, ramp)
DESIGNS = {design.__name__: design for design in (*SEVERAL_RUNS, *ONE_RUN)}
UNITS = {"1": (1.0, 1.0), "µM and s": (50.0, 600.0), "1e-6": (1e-6, 1e-3), "1e6": (1e6, 1e5)}


def best_objective(result: crninfer.Result) -> float:
    return min(start.objective for start in result.starts if start.objective is not None)


def holds(quantity, value: float) -> bool:
    above = quantity.low is None or quantity.low <= value
    return above and (quantity.high is None or value <= quantity.high)


def score(case: Case) -> dict[str, float]:
    began = time.process_time()
    result = crninfer.fit(case.data, case.reactions, case.initial, workers=1)
    seconds = time.process_time() - began
    guesses = [f"{name} = {float(x)!r}" for name, x in case.truth.items() if not name.startswith("Ea_")]
    guided = [*case.reactions, *guesses]
    thorough = crninfer.fit(case.data, guided, case.initial, starts=MANY_STARTS, seed=1, workers=1)
    found = {quantity.name: quantity for quantity in result.best.parameters}
    return {
        **{name: holds(found[name], value) for name, value in case.truth.items()},
        "best": best_objective(result) < best_objective(thorough) + SAME_OPTIMUM,
        "adequate": result.adequate,
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=[*DESIGNS])
    given, sizes = parser.parse_args(), [*UNITS.values()]
    columns = "Design", "Cases", "Intervals that hold", "Best optimum", "Adequate", "Median time"
    header(f"Intervals, with units of {', '.join(UNITS)} in turn", *columns)
    for name in given.designs:
        benches = (
            Bench(np.random.default_rng([given.seed, i]), *sizes[i % len(sizes)]) for i in range(given.cases)
        )
        table = pd.DataFrame([score(DESIGNS[name](bench)) for bench in benches])
        seconds, adequate, best = table.pop("seconds"), table.pop("adequate"), table.pop("best")
        held = ", ".join(f"{parameter} {share:.1%}" for parameter, share in table.mean().items())
        shares = f"{best.mean():.1%}", f"{adequate.mean():.1%}"
        row([name, given.cases, held, *shares, duration(seconds.median())])


if __name__ == "__main__":
    main()
