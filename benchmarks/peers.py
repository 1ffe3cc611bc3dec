"""Each peer's solver, set up as well as we know how.

A solver takes rtol and atol and returns a function of k, which gives the concentrations [time, species]
or, with sensitivities, dx/dk [time, species, reaction]. Set-up and compilation are never timed.
"""

from collections.abc import Callable
from functools import partial

import casadi
import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import optimistix
import roadrunner
from problems import Case
from timing import race

import crninfer
from crninfer.network.sbml import format_sbml

jax.config.update("jax_enable_x64", True)
Solver = Callable[[float, float], Callable[[np.ndarray], np.ndarray]]


def ours(case: Case, sensitivities: bool) -> Solver:
    def at(rtol: float, atol: float) -> Callable:
        def run(_: np.ndarray) -> np.ndarray:
            solution = crninfer.simulate(case.network, case.x0, case.times, rtol, atol, sensitivities)
            return solution.sensitivities if sensitivities else solution.values

        return run

    return at


def _by_reactions(case: Case) -> tuple[Callable, Callable]:
    change, (a, b) = jnp.array(case.network.stoichiometry.toarray()), case.factors.T

    def rates(_t: float, x: jax.Array, k: jax.Array) -> jax.Array:
        x = jnp.append(x, 1.0)
        return change @ (k * x[a] * x[b])

    return rates, lambda k: k


def _by_complexes(case: Case) -> tuple[Callable, Callable]:
    """M = (S ∘ k) · incidence is formed once, and the sum over its columns is unrolled."""
    complexes, which = np.unique(case.factors, axis=0, return_inverse=True)
    change, incidence = case.network.stoichiometry.toarray(), np.eye(len(complexes))[which.ravel()]

    def rates(_t: float, x: jax.Array, m: jax.Array) -> jax.Array:
        values = [*x, 1.0]
        return sum(m[:, j] * (values[a] * values[b]) for j, (a, b) in enumerate(complexes))

    return rates, lambda k: (change * k) @ incidence


def forms(case: Case) -> list[Callable]:
    """The ways to write its right side. Past 30 complexes, the unrolled one is slow to compile and to run."""
    return [_by_reactions] + [_by_complexes] * (len(np.unique(case.factors, axis=0)) <= 30)


def diffrax_solution(
    case: Case, adjoint: diffrax.AbstractAdjoint, form: Callable = _by_reactions
) -> Callable:
    """A function of k, rtol and atol that JAX can trace."""
    rates, arguments = form(case)

    def solve(k: jax.Array, rtol: float, atol: float) -> jax.Array:
        newton = diffrax.VeryChord(rtol=rtol, atol=atol, norm=optimistix.rms_norm)
        return diffrax.diffeqsolve(
            diffrax.ODETerm(rates),
            diffrax.Kvaerno5(root_finder=newton) if case.stiff else diffrax.Tsit5(),
            t0=0.0,
            t1=case.times[-1],
            dt0=None,
            y0=jnp.array(case.x0),
            args=arguments(k),
            saveat=diffrax.SaveAt(ts=jnp.array(case.times)),
            stepsize_controller=diffrax.PIDController(rtol=rtol, atol=atol),
            adjoint=adjoint,
            max_steps=20_000,
            throw=False,
        ).ys

    return solve


def with_diffrax(case: Case, sensitivities: bool) -> Solver:
    """Compiled once for all tolerances, to find the one that is needed."""
    solve = diffrax_solution(case, diffrax.ForwardMode())
    compiled = jax.jit(jax.jacfwd(solve) if sensitivities else solve)
    return lambda rtol, atol: lambda k: compiled(k, rtol, atol).block_until_ready()


def with_best_diffrax(case: Case, sensitivities: bool) -> Solver:
    """With the tolerances compiled in, and in its fastest form."""

    def at(rtol: float, atol: float) -> Callable:
        runs = []
        for form in forms(case):
            solve = partial(diffrax_solution(case, diffrax.ForwardMode(), form), rtol=rtol, atol=atol)
            compiled = jax.jit(jax.jacfwd(solve) if sensitivities else solve)
            runs.append(lambda k, compiled=compiled: compiled(k).block_until_ready())
            runs[-1](case.network.table.k)
        return runs[np.argmin(race([partial(run, case.network.table.k) for run in runs]))]

    return at


def sbml_of(case: Case) -> str:
    return format_sbml(case.network, dict(zip(case.network.species, case.x0)), None, None)


def with_roadrunner(case: Case, sensitivities: bool) -> Solver:
    runner = roadrunner.RoadRunner(sbml_of(case))
    runner.timeCourseSelections = [f"[{name}]" for name in runner.model.getFloatingSpeciesIds()]
    runner.integrator.stiff = case.stiff
    runner.integrator.maximum_num_steps = 100_000

    def at(rtol: float, atol: float) -> Callable:
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = rtol, atol

        def run(_: np.ndarray) -> np.ndarray:
            runner.model.setFloatingSpeciesConcentrations(case.x0)  # far cheaper than a reset
            return runner.simulate(0, case.times[-1], len(case.times))

        return run

    return at


def with_casadi(case: Case, sensitivities: bool) -> Solver:
    n, m = len(case.x0), len(case.network)
    x, k = casadi.SX.sym("x", n), casadi.SX.sym("k", m)
    padded, (a, b) = casadi.vertcat(x, 1), case.factors.T.tolist()
    ode = casadi.sparsify(casadi.DM(case.network.stoichiometry.toarray())) @ (k * padded[a] * padded[b])

    def at(rtol: float, atol: float) -> Callable:
        options = {"reltol": rtol, "abstol": atol, "max_num_steps": 100_000, "fsens_err_con": False}
        if not case.stiff:
            options |= {"linear_multistep_method": "adams", "nonlinear_solver_iteration": "functional"}
        solver = casadi.integrator("solve", "cvodes", {"x": x, "p": k, "ode": ode}, 0, case.times, options)
        p = casadi.MX.sym("p", m)
        values = solver(x0=case.x0, p=p)["xf"]
        slopes = casadi.densify(casadi.jtimes(casadi.vec(values), p, casadi.MX.eye(m)))
        buffer, call = casadi.Function("slopes", [p], [slopes]).buffer()
        out = np.empty((m, len(case.times), n))

        def run(constants: np.ndarray) -> np.ndarray:
            buffer.set_arg(0, memoryview(constants))
            buffer.set_res(0, memoryview(out.reshape(-1)))
            call()
            return out.transpose(1, 2, 0)

        return run

    return at
