"""PEtab problems beside AMICI, and beside pyPESTO with Fides: make bench-petab PROBLEMS=FOLDER.

The folder holds NAME/problem.yaml for problems of the PEtab benchmark collection.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import petab.v1 as petab
from timing import cpu, duration, header, row

import crninfer
from crninfer.parallel import Workers
from crninfer.petab.starts import Starts
from crninfer.results.record import SAME_OPTIMUM

TIMED = ("Boehm", "Bruno", "Elowitz", "Brannmark", "Fujita", "Zheng")
RACED = ("Boehm", "Bruno", "Crauste")
_TOLERANCES = 10.0 ** -np.arange(4, 12)
_ACCURACY = 1e-4  # of ln L, and of the gradient in the logarithms, each relative to its size

_OURS = """
import crninfer.petab.problem
print(sum(os.times()[:4]))
crninfer.read_petab({path!r}).gradient()
"""
_THEIRS = """
import petab.v1 as petab, amici.sim.sundials as sundials
from amici.importers.petab.v1 import import_petab_problem
from amici.sim.sundials.petab.v1 import simulate_petab
print(sum(os.times()[:4]))
problem = petab.Problem.from_yaml({path!r})
model = import_petab_problem(problem, {folder!r}, model_name={name!r}, verbose=False)
solver = model.create_solver()
solver.set_sensitivity_order(sundials.SensitivityOrder.first)
simulate_petab(problem, amici_model=model, solver=solver)
"""

Answer = tuple[float, np.ndarray, float]
"""ln L, its gradient, and the CPU seconds that they took."""


def _process(code: str) -> tuple[float, float]:
    """The CPU seconds of a fresh Python, with any compiler that it calls: after its imports, and in all."""
    whole = f"import os{code}print(sum(os.times()[:4]))"
    lines = subprocess.run([sys.executable, "-c", whole], check=True, capture_output=True).stdout.splitlines()
    return float(lines[-1]) - float(lines[0]), float(lines[-1])


def _ours(path: Path, at: dict[str, float], rtol: float) -> Callable[[], Answer]:
    problem = crninfer.read_petab(path, rtol)
    value, slopes = problem.log_likelihood(at), np.array([*problem.gradient(at).values()])
    return lambda: (value, slopes, cpu(partial(problem.gradient, at)))


def _amici(problem: Any, model: Any, at: dict[str, float], method: str, rtol: float) -> Callable[[], Answer]:
    """Only the time inside its solver counts."""
    from amici.sim import sundials
    from amici.sim.sundials.petab.v1 import simulate_petab

    solver = model.create_solver()
    solver.set_sensitivity_order(sundials.SensitivityOrder.first)
    solver.set_sensitivity_method(getattr(sundials.SensitivityMethod, method))
    (
        solver.set_relative_tolerance(rtol),
        solver.set_absolute_tolerance(1e-4 * rtol),
        solver.set_max_steps(100_000),
    )
    solver.set_return_data_reporting_mode(sundials.RDataReporting.likelihood)

    def run() -> Answer:
        found = simulate_petab(
            problem, amici_model=model, solver=solver, problem_parameters=dict(at), log_level=logging.ERROR
        )
        slopes = np.array([(found["sllh"] or {}).get(key, np.nan) for key in at])
        return found["llh"], slopes, sum(each.cpu_time_total for each in found["rdatas"]) / 1e3

    return run


def _fastest(make: Callable[[float], Callable[[], Answer]], truth: Answer, sizes: np.ndarray) -> float:
    """At the loosest tolerance that is accurate enough."""
    for rtol in _TOLERANCES:
        value, slopes, _ = (run := make(rtol))()
        close = np.abs((slopes - truth[1]) * sizes).max() < _ACCURACY * np.abs(truth[1] * sizes).max()
        if close and abs(value / truth[0] - 1) < _ACCURACY:
            return min(run()[2] for _ in range(10))
    return np.inf


def gradients(folder: Path, build: Path, seed: int) -> None:
    import amici.sim.sundials  # noqa: F401  its compiled models expect this
    from amici.importers.petab.v1 import import_petab_problem

    columns = (
        "Gradient",
        "AMICI forward",
        "AMICI adjoint",
        "Lead",
        "File to gradient",
        "AMICI",
        "Lead",
        "With imports",
    )
    header("A log-likelihood with its gradient", "Problem", *columns)
    _process(
        _OURS.format(path=str(folder / TIMED[0] / "problem.yaml"))
    )  # kernels are compiled once, for all models
    for name in TIMED:
        path, rng = folder / name / "problem.yaml", np.random.default_rng(seed)
        first = [
            _process(code.format(path=str(path), folder=str(build / name), name=name))
            for code in (_OURS, _THEIRS)
        ]
        own, problem = crninfer.read_petab(path), petab.Problem.from_yaml(path)
        model = import_petab_problem(problem, build / name, model_name=name, compile_=False, verbose=False)
        at = {
            key: own.nominal[key] * rng.uniform(0.95, 1.05) for key in own.estimated
        }  # off the optimum, where it is 0
        truth, sizes = _amici(problem, model, at, "forward", 1e-11)(), np.abs([*at.values()])
        makers = (
            partial(_ours, path, at),
            *(partial(_amici, problem, model, at, m) for m in ("forward", "adjoint")),
        )
        ours, *theirs = (_fastest(make, truth, sizes) for make in makers)
        (own_first, own_whole), (their_first, their_whole) = first
        times = (
            *map(duration, (ours, *theirs)),
            f"{min(theirs) / ours:.1f}×",
            *map(duration, (own_first, their_first)),
        )
        row([name, *times, f"{their_first / own_first:.0f}×", f"{their_whole / own_whole:.1f}×"])


def _successes(path: Path, count: int, seed: int) -> tuple[np.ndarray, float, float]:
    """−ln L at the end of each start and at the nominal values, and the CPU seconds."""
    problem = crninfer.read_petab(path)
    nominal, began = -problem.log_likelihood(), time.process_time()
    ends = Starts(problem, seed).ends(range(count), Workers())["objective"].to_numpy()
    return ends, nominal, time.process_time() - began


def _cells(ends: np.ndarray, best: float, seconds: float) -> list[str]:
    hits = np.count_nonzero(ends < best + SAME_OPTIMUM)
    return [f"{hits} of {len(ends)}", duration(seconds / hits) if hits else f"over {duration(seconds)}"]


def race(folder: Path, build: Path, seed: int, count: int) -> None:
    import pypesto.optimize
    import pypesto.petab

    header(
        "CPU time for each start that reaches the optimum",
        "Problem",
        "crninfer",
        "Time",
        "pyPESTO",
        "Time",
        "Lead",
    )
    for name in RACED:
        path = folder / name / "problem.yaml"
        ends, best, seconds = _successes(path, 4 * count, seed)
        problem = pypesto.petab.PetabImporter(
            petab.Problem.from_yaml(path), str(build / name), name
        ).create_problem(verbose=False)
        np.random.seed(seed)  # noqa: NPY002  pyPESTO draws from the global generator
        optimiser, began = pypesto.optimize.FidesOptimizer(verbose=logging.ERROR), time.process_time()
        result = pypesto.optimize.minimize(problem, optimiser, count, progress_bar=False)
        theirs, spent = np.array(result.optimize_result.fval, float), time.process_time() - began
        hits = [np.count_nonzero(each < best + SAME_OPTIMUM) for each in (ends, theirs)]
        lead = f"{'over ' * (not hits[1])}{spent / max(hits[1], 1) / (seconds / max(hits[0], 1)):.0f}×"
        row([name, *_cells(ends, best, seconds), *_cells(theirs, best, spent), lead])


def shares(folder: Path, seed: int, count: int) -> None:
    header(
        "Starts that reach the published optimum", "Problem", "Published ln L", "Best found", "Starts", "Time"
    )
    for path in sorted(folder.glob("*/problem.yaml")):
        if path.parent.name not in RACED:
            small = len(crninfer.read_petab(path).estimated) < 50
            ends, best, seconds = _successes(path, count if small else count // 10, seed)
            row([path.parent.name, f"{-best:.2f}", f"{-ends.min():.2f}", *_cells(ends, best, seconds)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["gradients", "race", "shares"])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--starts", type=int, default=60)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if "gradients" in given.parts:
            gradients(given.folder, Path(scratch), given.seed)
        if "race" in given.parts:
            race(given.folder, Path(scratch), given.seed, given.starts)
    if "shares" in given.parts:
        shares(given.folder, given.seed, given.starts)
