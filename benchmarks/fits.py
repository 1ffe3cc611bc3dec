"""Whole fits and inferences, beside COPASI and diffrax."""

import logging
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import basico
import diffrax
import jax
import numpy as np
import pandas as pd
import peers
from problems import study_data
from scipy.optimize import minimize
from timing import cpu, duration, header, row

import crninfer
from crninfer.studies.recovery.problems import random_network

_STARTS = 24
logging.getLogger("basico").setLevel(logging.ERROR)  # it remarks on every unit that the SBML leaves open


def _copasi_starts(sbml: str, data: pd.DataFrame, rng: np.random.Generator) -> tuple[float, float]:
    """CPU seconds inside COPASI's task for all the starts, and the least sum of squares."""
    model = basico.load_model_from_string(sbml)
    species, constants = basico.get_species().index, basico.get_parameters().index
    with tempfile.TemporaryDirectory() as folder:
        basico.add_experiment(
            "run", data.set_axis(["Time", *(f"[{name}]" for name in species)], axis=1), data_dir=folder
        )
        task = model.getTask("Parameter Estimation")
        problem = task.getProblem()
        objects = problem.getExperimentSet().getExperiment(0).getObjectMap()
        for column in range(1, data.shape[1]):
            objects.setScale(column, 1e4)  # 1/sd²; exactly 1 would mean automatic weights
        basico.set_fit_parameters(
            [{"name": f"Values[{k}].InitialValue", "lower": 1e-10, "upper": 100} for k in constants]
        )
        basico.run_parameter_estimation(method=basico.PE.LEVENBERG_MARQUARDT, update_model=False)
        problem.setCalculateStatistics(False)
        seconds, best = 0.0, np.inf
        for _ in range(_STARTS):
            for i in range(len(constants)):
                problem.getOptItem(i).setStartValue(rng.random())
            seconds += cpu(partial(task.process, True))
            best = min(best, problem.getSolutionValue() / 1e4)
    basico.remove_datamodel(model)
    return seconds, best


def fitting(seed: int) -> None:
    """Our time is that of the whole call, with reading, intervals and checks; COPASI's is its optimiser's alone."""
    header(
        "Fitting the three known reactions, a start",
        "Cases",
        "crninfer",
        "COPASI",
        "Lead",
        "Largest ratio of optima",
    )
    rng, rows = np.random.default_rng(seed), []
    for index in range(25):
        case, _, data = study_data(index, seed)
        bare = [reaction.equation for reaction in case.network.reactions]
        fit = partial(crninfer.fit, data, bare, "X3=1,*=0", 0.01, starts=_STARTS, workers=1)
        sse = fit().best.sse
        theirs, their_sse = _copasi_starts(peers.sbml_of(case), data, rng)
        rows.append((cpu(fit) / _STARTS, theirs / _STARTS, sse / their_sse))
    ours, copasi, _ = np.mean(rows, axis=0)
    row(
        [
            len(rows),
            duration(ours),
            duration(copasi),
            f"{copasi / ours:.1f}×",
            f"{max(r[2] for r in rows):.4f}",
        ]
    )


def inference(seed: int) -> None:
    """The peer minimises the log-l1 objective on ln k from 15 starts, with the fastest of its forms and gradients."""
    header(
        "Default inference on a study case, CPU time", "Cases", "crninfer", "diffrax with L-BFGS-B", "Lead"
    )
    case, library, data = study_data(0, seed)

    def objective(adjoint: diffrax.AbstractAdjoint, form: Callable) -> Callable:
        solve = peers.diffrax_solution(case, adjoint, form)
        return lambda u, y: ((solve(jax.numpy.exp(u), 1e-6, 1e-9) - y) ** 2).sum() / 2e-4 + u.sum()

    def forward(cost: Callable) -> Callable:
        return lambda u, y: jax.jacfwd(lambda v: (cost(v, y),) * 2, has_aux=True)(u)[::-1]

    case, choices = replace(case, network=library), []
    for form in peers.forms(case):
        choices.append(jax.jit(forward(objective(diffrax.ForwardMode(), form))))
        choices.append(jax.jit(jax.value_and_grad(objective(diffrax.RecursiveCheckpointAdjoint(), form))))
    probe = np.full(30, -1.0), data.to_numpy()[:, 1:]
    for choice in choices:
        choice(*probe)
    gradient = min(
        choices, key=lambda choice: cpu(lambda: [jax.block_until_ready(choice(*probe)) for _ in range(50)])
    )

    def peer(y: np.ndarray, rng: np.random.Generator) -> None:
        def both(u: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = gradient(u, y)
            return (float(value), np.array(slope)) if np.isfinite(value) else (1e12, np.zeros(30))

        for _ in range(15):
            minimize(
                both, np.log(rng.random(30)), jac=True, method="L-BFGS-B", bounds=[np.log([1e-10, 100])] * 30
            )

    rows = []
    for index in range(0, 25, 2):
        _, library, data = study_data(index, seed)
        infer = partial(crninfer.infer, data, library, initial="X3=1,*=0", workers=1)
        infer()
        rows.append(
            (cpu(infer), cpu(partial(peer, data.to_numpy()[:, 1:], np.random.default_rng([seed, index]))))
        )
    ours, theirs = np.mean(rows, axis=0)
    row([len(rows), duration(ours), duration(theirs), f"{theirs / ours:.0f}×"])


def workers(seed: int) -> None:
    header("Two workers against one, wall time", "Problems", "One", "Two", "Lead")
    for species, runs, count in ((6, 4, 30), (10, 8, 4)):
        seconds = np.zeros(2)
        for index in range(count):
            rng = np.random.default_rng([seed, species, index])
            made = random_network({"species": species, "runs": runs}, rng)
            frames = [crninfer.simulate(made.truth, x0, made.times).to_frame() for x0 in made.initial]
            data, names = (
                pd.concat([f.assign(experiment=i) for i, f in enumerate(frames)]),
                list(made.truth.species),
            )
            data[names] += 0.02 * data[names].max().to_numpy() * rng.normal(size=(len(data), species))
            initial = pd.DataFrame(made.initial, columns=names).assign(experiment=range(runs))
            for team in (1, 1, 2) if index == 0 else (1, 2):
                began = time.perf_counter()
                crninfer.infer(data, initial=initial, workers=team)
                seconds[team - 1] = seconds[team - 1] * (index > 0) + time.perf_counter() - began
        row(
            [
                f"{count} of {species} species",
                *map(duration, seconds / count),
                f"{seconds[0] / seconds[1]:.2f}×",
            ]
        )
