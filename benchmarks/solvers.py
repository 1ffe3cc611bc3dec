"""Simulation beside diffrax, libroadrunner and CasADi."""

from collections.abc import Callable
from functools import partial

import numpy as np
import peers
from problems import Case, cases, library_case
from timing import duration, header, race, row

ACCURACY = 1e-5  # of the largest concentration, in the values or in k · dx/dk
_TOLERANCES = 10.0 ** -np.arange(3, 11.5, 0.5)


def _at_equal_accuracy(case: Case, make: Callable, sensitivities: bool, exact: np.ndarray) -> partial:
    """The solver at the loosest tolerance that reaches ACCURACY."""
    k, solver = case.network.table.k, make(case, sensitivities)
    for rtol in _TOLERANCES:
        tolerances = float(rtol), float(1e-3 * rtol * case.x0.max())
        error = (np.asarray(solver(*tolerances)(k)) - exact) * (k if sensitivities else 1)
        if np.abs(error).max() < ACCURACY * case.x0.max():
            best = peers.with_best_diffrax(case, sensitivities) if make is peers.with_diffrax else solver
            return partial(best(*tolerances), k)
    raise RuntimeError(f"{case.name}: a solver never reached the accuracy.")


def _compare(seed: int, title: str, sensitivities: bool, rivals: dict) -> None:
    header(title, "Network", "Samples", "crninfer", *rivals, "Lead")
    for case in cases(seed):
        exact = peers.ours(case, sensitivities)(1e-12, 1e-16)(case.network.table.k)
        makers = (peers.ours, *rivals.values())
        times = race([_at_equal_accuracy(case, make, sensitivities, exact) for make in makers], rounds=3)
        row([case.name, f"{len(case.times):,}", *map(duration, times), f"{min(times[1:]) / times[0]:.1f}×"])


def simulation(seed: int) -> None:
    rivals = {"diffrax": peers.with_diffrax, "libroadrunner": peers.with_roadrunner}
    _compare(seed, "Simulation, at equal accuracy", False, rivals)


def sensitivities(seed: int) -> None:
    rivals = {"diffrax": peers.with_diffrax, "CasADi": peers.with_casadi}
    _compare(seed, "Simulation with all sensitivities, at equal accuracy", True, rivals)


def tolerances(seed: int) -> None:
    header("The 30-reaction library at rtol 1e-6 and atol 1e-9", "Work", "crninfer", "diffrax", "Lead")
    rng = np.random.default_rng(seed)
    draws = [library_case(rng) for _ in range(10)]
    for label, wanted in (("Simulation", False), ("With all sensitivities", True)):
        theirs = peers.with_best_diffrax(draws[0], wanted)(1e-6, 1e-9)
        runs = [
            partial(run, case.network.table.k)
            for case in draws
            for run in (peers.ours(case, wanted)(1e-6, 1e-9), theirs)
        ]
        runs[0](), runs[1]()
        ours, diffrax = np.reshape(race(runs, slice_=0.02), (-1, 2)).mean(axis=0)
        row([label, duration(ours), duration(diffrax), f"{diffrax / ours:.1f}×"])
