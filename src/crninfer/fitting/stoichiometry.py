"""Learn whole stoichiometric coefficients on a known graph.

Only the products S·k can be known. The weak form gives them, and each reaction's scale is then fixed by
its substrates, which are consumed in the amounts that its equation gives.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crninfer.data.roughness import looks_noisy
from crninfer.errors import InputError
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.optimisers.starts import generator, weak_estimate
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.weak import WeakForm, integrate_terms
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.network.table import Term
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

type Fluxes = Mapping[str, tuple[float, float]]  # by species, one reaction's S·k and its error
_Z = 2.5  # errors that must fit within 0.5 for a coefficient to be determined: 99% of them then round rightly
_PEERS = 10  # determined coefficients, that it takes to say what is usual
_SPREAD = 0.5  # the sd of a coefficient about the usual one: a third of them may differ


def _rewritten(reaction: Reaction, change: dict[str, float]) -> Reaction:
    """The same rate law with another net change."""
    given = dict(reaction.reactants)
    left = {name: max(given.get(name, 0.0), -change[name]) for name in reaction.species}
    right = {name: left[name] + change[name] for name in (*dict(reaction.products), *reaction.species)}
    orders = tuple(
        (name, reaction.orders.get(name, 0.0)) for name in left if left[name] != reaction.orders.get(name, 0)
    )
    return replace(reaction, reactants=side(left), products=side(right), custom_orders=orders)


def _consumed(reaction: Reaction) -> dict[str, float]:
    """The substrates that fix a reaction's scale, by being consumed as its equation says."""
    return {name: count for name, count in reaction.reactants if name not in dict(reaction.products)}


def _written(reaction: Reaction, name: str) -> tuple[float, float]:
    """A species' coefficients on the left and on the right."""
    return dict(reaction.reactants).get(name, 0.0), dict(reaction.products).get(name, 0.0)


def learnable(network: Network) -> set[int]:
    """The reactions that consume something, and that share no edge with another of the same rate law."""
    edges = Counter((r.term, name) for r in network.reactions for name in r.species)
    return {
        j
        for j, r in enumerate(network.reactions)
        if not r.fixed and _consumed(r) and all(edges[r.term, name] == 1 for name in r.species)
    }


def jitter(weak: WeakForm) -> np.ndarray:
    """[frame, species] A fixed draw of noise like that in the data."""
    return generator(0).standard_normal(weak.x.shape) * weak.sd * looks_noisy(weak.problem.data)


def usual_sizes(fluxes: np.ndarray, reactions: Sequence[Reaction]) -> np.ndarray:
    """How large each flux may truly be: as found, or else as usual for reactions of its order."""
    order, size = np.array([sum(r.orders.values()) for r in reactions]), np.abs(fluxes)
    usual = {each: np.median(size[order == each]) for each in set(order)}
    return np.maximum(size, [usual[each] for each in order])


def flux_errors(information: np.ndarray, spurious: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Standard errors, with the bias that comes of noise in the rates.

    The weak form takes that noise for signal. So where a substrate is lost in noise, it finds a flux of zero, and
    seems sure. `spurious` is the information that noise alone gives.
    """
    ridge = np.diag(1e-12 * information.diagonal() + 1e-100)  # the solver's, which biases in the same way
    covariance = np.linalg.inv(information + ridge)
    return np.sqrt(np.abs(covariance.diagonal()) + (covariance @ (spurious + ridge)) ** 2 @ sizes**2)


def _coefficients(reaction: Reaction, fluxes: Fluxes) -> dict[str, tuple[float, float]]:
    """Each species' net change and its error, on the scale that the consumed substrates fix."""
    consumed = _consumed(reaction)
    weights = np.array([*consumed.values()]) / sum(count**2 for count in consumed.values())
    values, errors = np.array([fluxes[name] for name in consumed]).T
    k, doubt = float(-weights @ values), float(np.linalg.norm(weights * errors))
    if not k > _Z * doubt:
        return dict.fromkeys(fluxes, (0.0, np.inf))
    # A coefficient that noise has shrunk must not seem surer for it, so it counts as at least 1.
    found = {
        name: (flux / k, float(np.hypot(error, max(abs(flux / k), 1.0) * doubt)) / k)
        for name, (flux, error) in fluxes.items()
    }
    return found | {name: (-count, 0.0) for name, count in consumed.items() if len(consumed) == 1}


def rounded(network: Network, fluxes: Mapping[int, Fluxes]) -> tuple[Network, list[dict[str, Any]]]:
    """The network with whole coefficients, and a table of each before rounding.

    One that the data do not determine is drawn towards those that they do determine and that were written alike.
    If there are few of these, it is drawn towards what was written.
    """
    reactions, table = list(network.reactions), []
    found = {j: _coefficients(reactions[j], each) for j, each in sorted(fluxes.items())}
    peers = defaultdict[tuple[float, float], list[float]](list)
    for j, coefficients in found.items():
        for name, (value, error) in coefficients.items():
            peers[_written(reactions[j], name)] += [value] * (_Z * error < 0.5)
    for j, coefficients in found.items():
        rows: list[dict[str, Any]] = []
        for name, (value, error) in coefficients.items():
            if not (sure := _Z * error < 0.5):
                left, right = written = _written(reactions[j], name)
                centre = float(np.median(peers[written])) if len(peers[written]) >= _PEERS else right - left
                value = centre + (value - centre) / (1 + (error / _SPREAD) ** 2)
            row = {"reaction": j, "species": name, "coefficient": value, "rounded": float(round(value))}
            rows.append(row | {"status": "estimated" if sure else "undetermined"})
        change = {row["species"]: row["rounded"] for row in rows}
        if any(change.values()):
            reactions[j] = _rewritten(reactions[j], dict.fromkeys(reactions[j].species, 0.0) | change)
            table += rows
    return Network(network.species, tuple(reactions)), table


def with_coefficients(outcome: Outcome, network: Network, table: list[dict[str, Any]]) -> Outcome:
    """The outcome of fitting the rounded network, with what was learnt and what was not."""
    unsure = sum(abs(row["coefficient"] - row["rounded"]) > 0.25 for row in table)
    notes = [
        f"{len(table):,} coefficients were learnt and rounded; {unsure:,} were over 0.25 from a whole number."
    ]
    if left := sum(len(r.species) > 1 for r in network.reactions) - len({row["reaction"] for row in table}):
        notes.append(
            f"{left:,} reactions keep their coefficients: they share a rate law, or consume nothing."
        )
    findings = outcome.findings
    if rows := sorted({row["reaction"] for row in table if row["status"] == "undetermined"}):
        named = "; ".join(network.reactions[j].equation for j in rows[:3]) + "; and others" * (len(rows) > 3)
        message = (
            f"The data do not determine the coefficients of {len(rows):,} of the reactions ({named}). Those are "
            "guesses, from like reactions or from your equations, and the constants assume them. "
            "Runs from other initial values would settle them."
        )
        findings = (Finding("undetermined", message), *findings)
    extras = {**outcome.extras, "stoichiometry": table}
    return replace(outcome, findings=findings, notes=(*notes, *outcome.notes), extras=extras)


@dataclass(frozen=True)
class _Edge(Reaction):
    """It has the term of its `source`."""

    source: Reaction | None = None

    @cached_property
    def term(self) -> Term:
        assert self.source is not None
        return self.source.term


def _fluxes(problem: Problem) -> dict[int, Fluxes]:
    """S·k for each learnable reaction that joins two species or more, by the weak form."""
    reactions = problem.network.reactions
    edges = list(dict.fromkeys((reaction.term, name) for reaction in reactions for name in reaction.species))
    # An edge is a reaction of its own, which makes one molecule and whose constant may be negative.
    like = {reaction.term: reaction for reaction in reactions}
    units = [_Edge((), side([name]), source=like[term]) for term, name in edges]
    weak = WeakForm.of(replace(problem, network=Network(problem.network.species, tuple(units))))
    if weak is None:
        raise InputError(
            f"{problem.data.source}: learning the stoichiometry needs every species measured in some run."
        )
    weak, fit = weak_estimate(replace(weak, signed=True), np.arange(len(units)))
    above, below = (
        integrate_terms(weak.windows, weak.problem.rates, weak.x + shift, weak.multipliers)
        for shift in np.multiply.outer([1, -1], jitter(weak))
    )
    noise, errors = replace(weak, integrals=(above - below) / 2), np.empty(len(edges))
    sizes = usual_sizes(fit.k, [like[term] for term, _ in edges])
    owners = np.array([name for _, name in edges])
    information, spurious = (each.sparse_information(fit.rows) for each in (weak, noise))
    for rows in (np.flatnonzero(owners == name) for name in set(owners)):  # each has an equation to itself
        blocks = (each[rows][:, rows].toarray() for each in (information, spurious))
        errors[rows] = flux_errors(next(blocks), next(blocks), sizes[rows])
    if crude := WeakForm.of(
        weak.problem, weak.step, "trapezoid"
    ):  # it differs where the samples are too sparse
        errors = np.hypot(
            errors, replace(crude, guide=weak.guide, signed=True).refine(fit, Options()).k - fit.k
        )
    flux = dict(zip(edges, zip(fit.k.tolist(), errors.tolist())))
    chosen = (j for j in learnable(problem.network) if len(reactions[j].species) > 1)
    return {j: {name: flux[reactions[j].term, name] for name in reactions[j].species} for j in chosen}


def fit_stoichiometry(
    problem: Problem, noise: Noise, n_starts: int | None, seed: int, workers: Workers
) -> Outcome:
    """Learn the coefficients, and then fit the constants of the network that they make."""
    network, table = rounded(problem.network, _fluxes(problem))
    outcome = fit_mechanism(replace(problem, network=network), noise, n_starts, seed, workers)
    return with_coefficients(outcome, network, table)
