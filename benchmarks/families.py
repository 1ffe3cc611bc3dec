"""How often `compare`'s families name the mechanism that made the data.

python benchmarks/families.py --problems 120 --seed 1

The data come from closed forms and from SciPy's integrator, not from crninfer.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from scipy.optimize import brentq

import crninfer

INHIBITIONS = ("competitive inhibition", "uncompetitive inhibition", "mixed inhibition")
DAYS = np.array([0, 1, 3, 7, 14, 28, 56, 90, 120.0])


def inhibited(kind: str, rng: np.random.Generator, short: bool) -> tuple[pd.DataFrame, dict[str, float]]:
    """The product, at four levels of substrate and three of inhibitor, with noise of 2% of its largest value.

    A short run has 6 samples and spends at most a tenth of its substrate. A long one has 12, and spends most.
    """
    kcat, km, ki = 10 ** rng.uniform([0, 0, 0], [2, 3, 2])
    other = ki * 10 ** rng.uniform(-0.5, 0.5)
    free, bound = {INHIBITIONS[0]: (ki, np.inf), INHIBITIONS[1]: (np.inf, ki)}.get(kind, (ki, other))
    enzyme, guess, runs = 1e-3 * km, 10 ** rng.uniform(-0.3, 0.3, 2), []  # the design misjudges Km and Ki
    levels = km * guess[0] * np.array([0.3, 1, 3, 10])
    span = (0.1 * (km + levels[0]) if short else km + levels[-1]) / (kcat * enzyme)
    times = np.linspace(0, span, 6 if short else 12)

    def rate(p: float, _: float, s0: float, i: float) -> float:
        return kcat * enzyme * (s0 - p) / (km * (1 + i / free) + (s0 - p) * (1 + i / bound))

    for s0 in levels:
        for i in ki * guess[1] * np.array([0, 1, 3]):
            product = odeint(rate, 0.0, times, (s0, i), rtol=1e-9)[:, 0]
            columns = {"time": times, "product": product, "substrate": s0, "enzyme": enzyme, "inhibitor": i}
            runs.append(pd.DataFrame({"run": f"r{len(runs)}", **columns}))
    data = pd.concat(runs, ignore_index=True)
    data["product"] += rng.normal(0, 0.02 * data["product"].max(), len(data))
    return data, {"kcat": kcat, "Km": km, "Ki": ki}


def decay(kind: str, rng: np.random.Generator) -> tuple[pd.DataFrame, dict[str, float]]:
    """Nine samples, with noise of 2% of the start. The slow phase is 5 to 20 times slower, and holds 30 to 60%."""
    fast, ratio, g = 10 ** rng.uniform(-1.2, -0.5), 10 ** rng.uniform(0.7, 1.3), rng.uniform(0.4, 0.7)
    slow, bend, alpha = fast / ratio, -np.log(1 - g) / fast, rng.uniform(0.4, 1.0)
    left = {
        "first order": lambda t: np.exp(-fast / 3 * t),
        "DFOP": lambda t: g * np.exp(-fast * t) + (1 - g) * np.exp(-slow * t),
        "FOMC": lambda t: (1 + fast * t / alpha) ** -alpha,
        "hockey stick": lambda t: np.exp(-fast * np.minimum(t, bend) - slow * np.maximum(t - bend, 0)),
    }[kind]
    truth = {
        name: brentq(lambda t, x: left(t) - x, 0, 1e6, (x,)) for name, x in (("DT50", 0.5), ("DT90", 0.1))
    }
    return pd.DataFrame({"time": DAYS, "parent": 100 * left(DAYS) + rng.normal(0, 2, len(DAYS))}), truth


def score(family: str, kinds: tuple[str, ...], draw: Callable, problems: int, seed: int) -> dict[str, float]:
    rows = []
    for index in range(problems):
        kind = kinds[index % len(kinds)]
        data, truth = draw(kind, np.random.default_rng([seed, index]))
        began = time.process_time()
        result = crninfer.compare(data, family=family, workers=1)
        credible = [model.name for model in result.credible]
        row = {
            "right": result.best.name == kind,
            "claimed": result.best.probability,
            "covered": kind in credible,
        }
        row |= {"first order rejected": "first order" not in credible} if family == "degradation" else {}
        own = next(model for model in result.networks if model.name == kind)
        for q in (*own.parameters, *own.derived):
            if q.name in truth:
                row[f"{q.name} inside"] = (q.low or 0) <= truth[q.name] <= (q.high or np.inf)
        rows.append(row | {"adequate": result.adequate, "seconds": time.process_time() - began})
    table = pd.DataFrame(rows).astype(float)
    return table.mean().to_dict() | {"seconds": table["seconds"].median()}


STUDIES = {
    "whole curves": ("enzyme", INHIBITIONS, lambda kind, rng: inhibited(kind, rng, False)),
    "initial rates": ("enzyme", INHIBITIONS, lambda kind, rng: inhibited(kind, rng, True)),
    "two phases": ("degradation", ("DFOP", "FOMC", "hockey stick"), decay),
    "first order": ("degradation", ("first order",), decay),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=120, help="for each study")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    table = {name: score(*study, given.problems, given.seed) for name, study in STUDIES.items()}
    print(pd.DataFrame(table).to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
