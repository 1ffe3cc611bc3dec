"""The weak form: the rate equations integrated against windows. It is linear in k, and solves no ODE."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from crninfer.compiled.linalg import box_qp
from crninfer.compiled.sparse import factorise
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.quadratic import Basis, Quadratic, gram_block, make_quadratic, sparse_minimum
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.steps import clamped
from crninfer.fitting.residuals.windows import Rule, Windows, apply_windows, make_windows, whiten
from crninfer.network.rates import Rates
from crninfer.ode.rates import evaluate_terms
from crninfer.problem.problem import Problem

MISFIT = 2.0  # a dispersion that noise does not explain, even if the roughness gave its sd a quarter too low
FEWEST_SAMPLES = 20  # a run, below which the error of quadrature would bias the constants
MAX_DENSE = 1_200  # constants, past which their equations are solved as sparse ones
_CHUNK = 2_000_000  # values of φ held at once: 16 MB
# Of a species' scale. Misfit is judged against this sd, so a cap as low as the likelihood's would call noise a misfit.
_ROUGHEST = 0.2
_FIRST_PACE = 10.0  # changes of the rates in a run, supposed until a fit says better
_LEAST_PACE = 0.1  # likewise, at least: a rough fit may lack the reactions through which noise passes
_REWEIGHTINGS = 5  # of a concave penalty in one refinement; its caller anneals it in stages


def is_whole(times: np.ndarray, x: np.ndarray) -> bool:
    return len(times) > 1 and bool(np.isfinite(x).all())


def _smooth_pieces(
    problem: Problem, stepped: bool
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """The stretches between additions: each one's run, its times, its frames, and what feeds add to dx/dt there."""
    for r, (times, x) in enumerate(problem.traces):
        fed, cuts = 0 * x, clamped(x) if stepped else np.empty(0, int)
        if additions := problem.data.runs[r].additions:
            clock = times + problem.samples.start_times[r]
            source, dilution = additions.flow(problem.network.species, clock)
            fed, cuts = source - dilution[:, None] * x, np.searchsorted(clock, additions.knots, "right")
        for rows in map(slice, [0, *cuts], [*cuts, len(times)]):
            if is_whole(times[rows], x[rows]):
                yield r, times[rows], x[rows], fed[rows]


def integrate_terms(windows: Windows, rates: Rates, x: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """[window, term]: Σ w·∫φ along the frames x, which hold the species and then the inputs."""
    table = rates.table
    step = max(16, _CHUNK // (len(table.kind) * 10))  # windows, each of which adds some ten frames
    parts = []
    for low in range(0, len(windows.first), step):
        first, end = windows.first[low : low + step], windows.end[low : low + step]
        phi = evaluate_terms(table, x[first[0] : end[-1]], False)[0]
        if not rates.network.plain:
            phi = np.nan_to_num(
                phi * multipliers[first[0] : end[-1], rates.multiplier], posinf=0.0, neginf=0.0
            )
        parts.append(apply_windows(first - first[0], end - first[0], windows.integral[low : low + step], phi))
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class WeakForm:
    """For each species, change[:, i] = Σ M[i, term] · integrals[:, term] + noise, with θ at its guess."""

    problem: Problem
    windows: Windows
    x: np.ndarray  # [frame, species]
    inputs: np.ndarray  # [frame, input]
    multipliers: np.ndarray  # [frame, multiplier]
    change: np.ndarray  # [window, species]
    integrals: np.ndarray  # [window, term]
    basis: Basis
    sd: np.ndarray  # [species] of one sample
    step: float = 0.0  # of the Euler steps that it takes the data for; 0 if they solve the rate equations
    guide: Fit | None = None  # a rough fit, which says how noise in x passes through the rates
    dispersion: float = 1.0
    temperature: float = 1.0  # divides the deviance, but is no part of the misfit
    signed: bool = False  # whether constants may be negative

    @classmethod
    def of(cls, problem: Problem, step: float = 0.0, rule: Rule = "best") -> WeakForm | None:
        """None unless some run measures every species, and the model has no events."""
        pieces = [] if problem.breaks else [*_smooth_pieces(problem, step > 0)]
        if not pieces:
            return None
        owners, times, frames, feeds = zip(*pieces)
        x = np.concatenate(frames)
        windows = make_windows(times, "euler" if step else rule)
        inputs, multipliers = np.empty((len(x), 0)), np.ones((len(x), 1))
        if not problem.network.plain:
            runs = np.repeat(owners, [*map(len, times)])
            inputs, multipliers = problem.drive(runs, np.concatenate(times), problem.parameters.guess)
        rough = np.zeros(len(problem.scale))
        for i, (column, coefficient) in problem.observation.direct.items():
            rough[i] = problem.samples.roughness[column] / coefficient
        sd = np.maximum(np.fmin(rough, _ROUGHEST * problem.scale), RESOLUTION * problem.scale)
        change = apply_windows(windows.first, windows.end, windows.difference, x)
        if problem.data.dosed:
            change -= apply_windows(windows.first, windows.end, windows.integral, np.concatenate(feeds))
        integrals = integrate_terms(windows, problem.rates, np.hstack([x, inputs]), multipliers)
        return cls(
            problem, windows, x, inputs, multipliers, change, integrals, Basis.of(problem.table), sd, step
        )

    @classmethod
    def alone(cls, problem: Problem, noise: Noise) -> WeakForm | None:
        """As a residual in its own right, not only for starts: None too if the runs are too short for that.

        Nor can it fit a parameter of the rates, in which they are not linear.
        """
        if problem.parameters.having("rate").any():
            return None
        if np.median([len(times) for times, _ in problem.traces]) < FEWEST_SAMPLES:
            return None
        weak = cls.of(problem)
        if weak and noise.model == "known":
            return replace(weak, sd=np.full(len(weak.sd), noise.floor[0]))
        return weak

    @property
    def n_values(self) -> float:
        return self.change.size

    def _entries(self, k: np.ndarray) -> np.ndarray:
        """The entries of M at constants k [reaction], with the fixed ones at their values."""
        k, basis = np.where(self.problem.fixed, self.problem.table.k, k), self.basis
        return np.bincount(basis.entry, np.repeat(k, np.diff(basis.start)) * basis.value, len(basis.term))

    def _noise_through_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """[species, frame] each: ∂f_i/∂x_i, and Σ_j≠i (∂f_i/∂x_j · sd_j / sd_i)²."""
        own, others = np.zeros((2, *self.x.T.shape))
        if self.guide is None:
            return own, others + (_FIRST_PACE / self.problem.span) ** 2
        network, basis = self.problem.network, self.basis
        entries = self._entries(self.guide.dense(len(network)))
        series, table = np.vstack([self.x.T, self.inputs.T]).copy("C"), self.problem.table
        bounds = np.searchsorted(basis.species, np.arange(len(own) + 1))
        for i in range(len(own)):
            used = bounds[i] + np.flatnonzero(entries[bounds[i] : bounds[i + 1]])
            part = table.terms(basis.term[used])
            factors = entries[used] * self.multipliers[:, self.problem.rates.multiplier[basis.term[used]]]
            species = np.unique(part.factor_species[part.factor_species < len(own)])
            # Only the series that it reads, since whole frames of a large network do not stay in cache.
            read = np.append(species, np.arange(len(own), len(series)))
            places = np.searchsorted(read, part.factor_species).astype(np.uint32)
            narrow = part._replace(n_species=len(species), factor_species=places)
            slopes = evaluate_terms(narrow, series[read].T.copy(), True)[1]
            slopes *= np.repeat(factors, np.diff(part.factor_start), axis=1)
            row = np.nan_to_num(slopes, posinf=0.0, neginf=0.0) @ (part.factor_species[:, None] == species)
            own[i] = row @ (species == i)
            others[i] = row**2 @ ((species != i) * (self.sd[species] / self.sd[i]) ** 2)
        return own, others + (_LEAST_PACE / self.problem.span) ** 2

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        """For each species, the Gram matrix of its whitened integrals and, last, its change."""
        basis, (own, others) = self.basis, self._noise_through_rates()
        bounds = np.searchsorted(basis.species, np.arange(len(own) + 1))
        known = self._entries(np.zeros(len(self.problem.network)))
        blocks = []
        for i, (low, high) in enumerate(zip(bounds, bounds[1:])):
            rows = np.empty((len(self.change), high - low + 1))
            rows[:, :-1] = self.integrals[:, basis.term[low:high]]
            rows[:, -1] = self.change[:, i] - rows[:, :-1] @ known[low:high]
            whiten(self.windows, own[i], others[i], rows)
            blocks.append(rows.T @ rows / (self.sd[i] ** 2 * self.dispersion * self.temperature))
        return blocks

    @cached_property
    def quadratic(self) -> Quadratic:
        blocks, basis = self._blocks, self.basis
        return make_quadratic(
            float(sum(block[-1, -1] for block in blocks)),
            np.concatenate([block[-1, :-1] for block in blocks]),
            np.array([len(block) - 1 for block in blocks]),
            np.concatenate([block[:-1, :-1].ravel() for block in blocks]),
            basis.start,
            basis.entry,
            basis.value,
        )

    def linearise(self, fit: Fit) -> Quadratic:
        return self.quadratic

    def measure(self, fit: Fit) -> Fit:
        q = self.quadratic
        return replace(
            fit, deviance=q.constant + fit.k @ (self.information(fit) @ fit.k - 2 * q.linear[fit.rows])
        )

    def information(self, fit: Fit) -> np.ndarray:
        return gram_block(self.quadratic, fit.rows)

    def sparse_information(self, rows: np.ndarray) -> sparse.csr_array:
        basis = self.basis
        spread = sparse.csc_array((basis.value, basis.entry.astype(int), basis.start.astype(int)))[:, rows]
        blocks = [sparse.coo_array(block[:-1, :-1]) for block in self._blocks if len(block) > 1]
        return sparse.csr_array(spread.T @ sparse.block_diag(blocks, "csr") @ spread)

    def refine(
        self, start: Fit, options: Options, unit: np.ndarray | None = None, price: np.ndarray | None = None
    ) -> Fit:
        q, rows, large = self.quadratic, start.rows, self.signed or len(start.rows) > MAX_DENSE
        gram = self.sparse_information(rows) if large else self.information(start)
        if unit is not None and price is not None:
            only = np.full(len(price), np.inf)
            only[rows] = price[rows]
            k = start.dense(len(price))
            k = sparse_minimum(q, k, only, unit, options.penalty, _REWEIGHTINGS, len(rows))[rows]
        elif large:
            k, free = np.zeros(len(rows)), np.arange(len(rows))
            while True:  # constants that come out negative are held at zero
                k[free] = factorise(gram[free][:, free]).solve(q.linear[rows[free]])
                if self.signed or (k >= 0).all():
                    break
                k, free = np.maximum(k, 0.0), np.flatnonzero(k > 0)
        else:  # the ridge is just above rounding, for reactions that are twins or that never fire
            ridge = 1e-13 * q.diagonal[rows] + 1e-12 / self.problem.natural_k[rows] ** 2
            k = start.k + box_qp(
                gram, ridge, gram @ start.k - q.linear[rows], -start.k, np.full(len(rows), np.inf)
            )
        return Fit(rows, k, start.theta, q.constant + k @ (gram @ k - 2 * q.linear[rows]), iterations=1)

    def guided(self, fit: Fit) -> WeakForm:
        """Whitened for the noise that passes through the rates of `fit`, and scaled to its misfit."""
        plain = replace(self, guide=fit, dispersion=1.0, temperature=1.0)
        deviance = plain.refine(fit, Options()).deviance
        freedom = max(self.n_values - len(fit.rows), 1)
        return replace(plain, dispersion=max(deviance / freedom, 1.0))
