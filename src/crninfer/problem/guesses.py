"""Typical sizes of species and parameters, so that no step depends on the units and no guess is needed."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from crninfer.network.dimensions import typical_sizes
from crninfer.network.expressions import TIME, Apply, Expression, names, nodes
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.ode.formulas import value_of
from crninfer.problem.conditions import groups, level
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation
from crninfer.problem.parameters import Role, Slot
from crninfer.problem.samples import Samples

_USUAL_ENERGY = 60.0  # kJ/mol, which about doubles a rate over ten degrees near room temperature
_SMALL_MECHANISM = 200  # reactions; among more, as in a library, anything can be made from anything


def species_scale(
    network: Network, samples: Samples, observation: Observation, initial: InitialValues
) -> np.ndarray:
    """[species] A typical concentration: the largest seen, or else as much as its precursors could make."""
    data, scale = samples.data, np.fmax.reduce(initial.values, initial=0.0)
    stated = {p.name: p.value for p in network.parameters if p.value is not None}
    stated |= {name: float(level(data, name).max()) for name in data.conditions if initial.formulas}
    for i, formula in {(i, formula) for (_, i), formula in initial.formulas.items()}:
        rough = value_of(formula, dict.fromkeys(names(formula), 0.0) | stated)
        scale[i] = max(scale[i], rough if math.isfinite(rough) else 0.0)
    for i, (column, coefficient) in observation.direct.items():
        scale[i] = max(scale[i], data.scale[column] / coefficient)
    for additions in filter(None, (run.additions for run in data.runs)):
        scale = np.maximum(scale, additions.reach(network.species) * (scale == 0))
    largest = scale.max() or data.scale.max()
    scale[(scale == 0) & (initial.free.any(axis=0) | (len(network) > _SMALL_MECHANISM))] = largest
    while (unknown := scale == 0).any():
        for r in network.reactions:
            most = min((scale[network.index[name]] for name, _ in r.reactants), default=largest)
            for i in (network.index[name] for name, _ in r.products):
                scale[i] = max(scale[i], most) if unknown[i] else scale[i]
        if ((scale == 0) == unknown).all():
            scale[unknown] = largest
    return scale


def _exponents(formulas: Sequence[Expression]) -> set[str]:
    powers = (node for each in formulas for node in nodes(each) if isinstance(node, Apply) and node.op == "^")
    return {node.args[1] for node in powers if isinstance(node.args[1], str)}


def _within(size: float, parameter: Parameter) -> float:
    """The size, or if that is not well inside the bounds, a value that is."""
    low, high = parameter.low, parameter.high
    if low < 0.9 * size and 1.1 * size < high:
        return size
    if math.isfinite(low + high):
        return math.sqrt(low * high) if low > 0 else (low + high) / 2
    return low + max(abs(low), size) if math.isfinite(low) else high - max(abs(high), size)


def named_slots(
    network: Network,
    wanted: Mapping[str, Role],
    samples: Samples,
    observation: Observation,
    initial: InitialValues,
    scale: np.ndarray,
    first: np.ndarray,
    stand_ins: Mapping[str, str],
) -> Iterator[Slot]:
    """The slots of the named parameters. `first` [species] is where the data begin, or NaN.

    One of the `stand_ins` is taken to be as large as the parameter whose place it takes.
    """
    if not wanted:
        return
    data, rates = samples.data, [r for r in network.reactions if not r.plain]
    replaced = {*stand_ins.values()}
    given = {p.name: p.value for p in network.parameters if p.value is not None and p.name not in replaced}
    starts = {formula: i for (_, i), formula in initial.formulas.items()}
    informed = {
        name: first[i] for name, i in starts.items() if isinstance(name, str) and first[i] > 0
    } | given
    usual = dict.fromkeys(_exponents([r.formula for r in rates]), 1.0)
    usual |= {r.activation: _USUAL_ENERGY for r in rates if isinstance(r.activation, str)}
    known = {name: float(np.abs(level(data, name)).max()) for name in data.conditions} | {TIME: samples.span}
    known |= dict(zip(network.species, scale.tolist())) | usual | {n: x for n, x in informed.items() if x}
    equations: list[tuple[Expression, float | None]] = [*zip(observation.formulas, data.scale)]
    equations += ((formula, 0.1 * size) for formula, size in zip(observation.spreads, data.scale))
    equations += ((event.condition, None) for event in network.events)
    equations += ((x, scale[network.index[name]]) for event in network.events for name, x in event.changes)
    equations += ((formula, scale[i]) for formula, i in starts.items())
    for r in rates:  # a reaction that can be seen turns over its scarcest species a few times in a run
        pace = 3 * min(scale[network.index[name]] for name in r.change) / samples.span
        equations.append((r.formula, None if r.has_own_k else pace))
    declared = {
        name: network.declared.get(name) or Parameter(name) for name in names(*(f for f, _ in equations))
    }
    for _ in range(2):  # the second time, those that their bounds moved stay put
        sizes = typical_sizes([name for name in declared if name not in known], known, equations)
        known |= {name: x for name, size in sizes.items() if (x := _within(size, declared[name])) != size}
    offsets = {p.name for p in observation.signed if not p.name.startswith("scale_")}
    for name, role in wanted.items():
        p, found = network.declared.get(name) or Parameter(name), known | sizes
        size = found[name] if name in found else found.get(stand_ins.get(name, ""), 1.0)
        guess = informed.get(name, 0.0 if name in offsets and p.low < 0 else _within(size, p))
        guess, from_data = float(np.clip(guess, p.low, p.high)), name in informed and name not in given
        slot = Slot(name, role, guess, abs(size) or 1.0, p.low, p.high, from_data, prior=p.prior)
        yield from _by_group(slot, groups(data, p.by)) if p.by else [slot]


def _by_group(slot: Slot, labels: Sequence[str]) -> list[Slot]:
    runs: dict[str, list[int]] = {}
    for run, label in enumerate(labels):
        runs.setdefault(label, []).append(run)
    return [slot._replace(runs=members, label=label) for label, members in runs.items()]
