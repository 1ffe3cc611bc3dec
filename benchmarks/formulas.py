"""What a rate law costs as a formula, against the solver's own form of it: python benchmarks/formulas.py"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from timing import duration, header, race, row

import crninfer
from crninfer.network.model import Network
from crninfer.network.rates import Rates
from crninfer.ode.control import AUTO
from crninfer.ode.schedule import STEADY
from crninfer.ode.setting import as_it_stands, start_of
from crninfer.ode.solve import solve_network

_REACTIONS = 12
_TIMES = np.linspace(0, 10, 100)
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


def _whole_call(network: Network, x0: np.ndarray, sensitivities: bool) -> Callable:
    """With the checks and the parameters' formulas, which Python works through in every call."""
    return partial(crninfer.simulate, network, x0, _TIMES, sensitivities=sensitivities)


def _solver_alone(network: Network, x0: np.ndarray, sensitivities: bool) -> Callable:
    """What a fit pays for each evaluation."""
    prepared = as_it_stands(network, 0.0)
    table, start, course = prepared.table, start_of(prepared, x0, x0), prepared.course
    return partial(
        solve_network,
        table,
        start,
        course,
        STEADY,
        _TIMES,
        1e-8,
        1e-16,
        sensitivities,
        False,
        1_000_000,
        AUTO,
        False,
    )


def formulas(seed: int) -> None:
    header("A formula against the same native law", "Law", "Work", "Timed", "Native", "Formula", "Ratio")
    rng = np.random.default_rng(seed)
    k, shapes, x0 = rng.uniform([[0.3], [0.5], [0.1]], [[3.0], [1.8], [1.0]], (3, _REACTIONS))
    for name, laws in _LAWS.items():
        native, formula = pair = [_ring(law, k, shapes) for law in laws]
        if _runs_on_tape(native) or not _runs_on_tape(formula):
            raise RuntimeError(f"{name}: the two are not one native law and one formula.")
        np.testing.assert_allclose(*(_whole_call(each, x0, True)().sensitivities for each in pair), atol=1e-5)
        for work, wanted in (("Simulation", False), ("With all sensitivities", True)):
            for timed, make in (("Solver", _solver_alone), ("Whole call", _whole_call)):
                seconds = race([make(each, x0, wanted) for each in pair])
                row([name, work, timed, *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}×"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    formulas(parser.parse_args().seed)
