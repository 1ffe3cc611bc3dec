"""How near `optimise` comes to the true model's best, and whether its limit holds as often as it claims.

python benchmarks/planning_optimise.py --problems 50 --seed 7

Each problem asks for the most P with Q under a limit, which is a share of the Q that the most P would bring.
The true best comes from a grid over the true model. Where runs scatter, it too must meet the limit in nine of ten.
"""

import argparse
import time
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

import crninfer

END = 10.0


class Family(NamedTuple):
    reactions: list[str]
    constants: list[float]  # each is drawn within a factor of 1.6 of these
    runs: list[dict]
    ranges: dict[str, tuple[float, float]]  # besides time
    infer: bool = False
    scatter: float = 0.0  # the sd of the log of each run's speed
    fed: bool = False


_WARM = [{"A": 1, "temperature": degrees} for degrees in (300, 315, 330)]
_MIXED = [{"A": 1, "B": 1}, {"A": 0.6, "B": 1.5}, {"A": 1, "B": 2}]
FAMILIES = {
    "series": Family(["A -> P", "P -> Q"], [0.5, 0.08], _WARM, {"temperature": (300, 330)}),
    "series, beyond the data": Family(["A -> P", "P -> Q"], [0.5, 0.08], _WARM, {"temperature": (280, 350)}),
    "series, runs scatter": Family(["A -> P", "P -> Q"], [0.5, 0.08], 2 * _WARM, {"temperature": (300, 330)},
                                   scatter=0.05),
    "inferred": Family(["A + B -> P", "P + B -> Q"], [1.0, 0.2], _MIXED, {"B": (0.3, 2)}, infer=True),
    "fed": Family(["A + B -> P", "2 B -> Q"], [1.0, 0.3], _MIXED, {"dose": (0.3, 2), "until": (0.1, 10)}, fed=True),
}  # fmt: skip


def course(family: Family, k: np.ndarray, energies: np.ndarray, run: dict, times: np.ndarray) -> pd.DataFrame:
    """By the true model. A feed is a constant source that stops, which needs no table of additions."""
    warm = np.exp(energies / 8.314462618e-3 * (1 / 315 - 1 / run.get("temperature", 315)))
    lines = [f"{text}; {value}" for text, value in zip(family.reactions, k * warm)]
    start = {name: x for name, x in run.items() if name in "AB"} | {"*": 0}
    if "dose" in run:
        lines.append(f"0 -> B; rate = {run['dose'] / run['until']} * (time < {run['until']})")
    return crninfer.simulate(lines, start, times).to_frame()


def problem(family: Family, noise: float, rng: np.random.Generator) -> dict:
    k, energies = family.constants * np.exp(rng.uniform(-0.5, 0.5, 2)), rng.uniform(40, 80, 2)
    held = {"A": 1}

    def done(run: dict, times: np.ndarray) -> pd.DataFrame:
        return course(family, k * np.exp(rng.normal(0, family.scatter)), energies, run, times)

    frames = []
    for i, run in enumerate(family.runs):
        frame = done(run, np.linspace(0, END, 21)[1:])
        frame.iloc[:, 1:] += rng.normal(0, noise, frame.iloc[:, 1:].shape)
        frames.append(
            frame.assign(experiment=f"r{i}", **{n: x for n, x in run.items() if n == "temperature"})
        )
    data = pd.concat(frames, ignore_index=True)
    initial = pd.DataFrame(family.runs).drop(columns="temperature", errors="ignore")
    initial = initial.assign(P=0, Q=0, experiment=data.experiment.unique())
    given = {"initial": initial, "workers": 1}
    result = (
        crninfer.infer(data, **given)
        if family.infer
        else crninfer.fit(data, family.reactions, starts=4, **given)
    )

    def truly(run: dict) -> np.ndarray:
        """P in a usual run, and Q in one that is faster than nine in ten."""
        usual = course(family, k, energies, run, times)
        fast = (
            course(family, k * np.exp(1.2816 * family.scatter), energies, run, times)
            if family.scatter
            else usual
        )
        return np.array([usual.P, fast.Q])

    levels = [np.linspace(*ends, 61 if len(family.ranges) == 1 else 25) for ends in family.ranges.values()]
    times = END * np.linspace(0, 1, 2000) ** 3
    runs = (held | dict(zip(family.ranges, point)) for point in product(*levels))
    p, q = np.hstack([truly(run) for run in runs])
    limit = rng.uniform(0.3, 0.8) * q[p.argmax()]

    began = time.process_time()
    best = crninfer.optimise(
        result,
        maximise="P",
        limits=[f"Q < {limit}"],
        ranges={**family.ranges, "time": (0, END), **({"B": 0} if family.fed else {})},
        additions=[{"time": 0, "until": "until", "B": "dose"}] if family.fed else None,
    )
    seconds = time.process_time() - began
    run, stop = held | {name: best.conditions[name] for name in family.ranges}, [best.conditions["time"]]
    found = done(run, stop).iloc[0]
    return {
        "shortfall": 1 - course(family, k, energies, run, stop).P[0] / p[q < limit].max(),
        "claimed": best.probability,
        "held": limit > found.Q,
        "covered": best.interval[0] <= found.P <= best.interval[1],
        "cpu_seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=50, help="of each family")
    parser.add_argument("--noise", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=7)
    given = parser.parse_args()
    table = pd.DataFrame(
        {"family": name, **problem(family, given.noise, np.random.default_rng([given.seed, f, i]))}
        for f, (name, family) in enumerate(FAMILIES.items())
        for i in range(given.problems)
    )
    table = table.assign(within_2=table.shortfall <= 0.02)
    groups = pd.concat([table, table.assign(family="all")]).groupby("family", sort=False)
    print(groups.mean().assign(worst=groups.shortfall.max()).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
