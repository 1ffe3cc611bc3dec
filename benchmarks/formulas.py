"""What a rate law costs as a formula, against the solver's own form of it: python benchmarks/formulas.py"""

import argparse
from functools import partial

import numpy as np
from timing import duration, header, race, row

import crninfer
from crninfer.network.model import Network
from crninfer.network.rates import Rates

_REACTIONS = 12
_LAWS = {
    "Saturating": ("{k}; saturating Km={shape}", "rate = k{i} * {S} / (shape{i} + {S})"),
    "Fractional orders": ("{k}; order {S}={shape}", "k{i}; order {S}=shape{i}"),
}


def _ring(law: str, k: np.ndarray, shapes: np.ndarray) -> Network:
    """Each species turns into the next, so that none runs out. A shape is a Km or an order."""
    lines = []
    for i in range(_REACTIONS):
        text = law.format(i=i, S=f"X{i}", k=k[i], shape=shapes[i])
        lines.append(f"X{i} -> X{(i + 1) % _REACTIONS}; {text}")
        if "{i}" in law:
            lines += f"k{i} = {k[i]}", f"shape{i} = {shapes[i]}"
    return crninfer.read_network(lines)


def _runs_on_tape(network: Network) -> bool:
    return len(Rates.of(network).table.steps) > 0


def formulas(seed: int) -> None:
    """Whole calls of `simulate`, which evaluate a formula's parameters each time."""
    header("A formula against the same native law", "Law", "Work", "Native", "Formula", "Ratio")
    rng, times = np.random.default_rng(seed), np.linspace(0, 10, 100)
    k, shapes, x0 = rng.uniform([[0.3], [0.5], [0.1]], [[3.0], [1.8], [1.0]], (3, _REACTIONS))
    for name, laws in _LAWS.items():
        native, formula = (_ring(law, k, shapes) for law in laws)
        if _runs_on_tape(native) or not _runs_on_tape(formula):
            raise RuntimeError(f"{name}: the two are not one native law and one formula.")
        for work, wanted in (("Simulation", False), ("With all sensitivities", True)):
            runs = [
                partial(crninfer.simulate, each, x0, times, sensitivities=wanted)
                for each in (native, formula)
            ]
            first, second = (run().sensitivities if wanted else run().values for run in runs)
            np.testing.assert_allclose(second, first, atol=1e-5)
            seconds = race(runs)
            row([name, work, *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}×"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    formulas(parser.parse_args().seed)
