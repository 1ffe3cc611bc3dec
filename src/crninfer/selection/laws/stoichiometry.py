"""What changes together: overall reactions, read from the columns' joint changes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Run
from crninfer.network.reaction import Reaction, side
from crninfer.problem.problem import Problem
from crninfer.selection.laws.mechanism import Step

# Of the largest change; a column that moves less takes no part, with coefficients of up to 4.
_BYSTANDER = 0.12
_MOST_MOLECULES = 4
_MOST_ENUMERATED, _SIMPLEST = 7, 5  # species, whose changes number 5^n; and changes, which make 40 pairs
_IN_PLANE = 0.985  # the cosine of ten degrees, which calibrations of a tenth can cause
_IDLE = 0.3  # a species that typically moves by less of itself may be a catalyst
_ONE_REACTION = 0.97  # of the columns' movement, in squares, along one direction


class Direction(NamedTuple):
    """The way in which the species mostly move, forwards in time."""

    change: np.ndarray  # [species], the largest being 1 in size
    idle: np.ndarray  # [species] whether it takes no part and hardly moves, as a catalyst
    single: bool  # whether this is all that happens to the others


def _reacted(problem: Problem) -> list[np.ndarray]:
    """For each run, [time, species] as the reactions alone moved them."""
    traces = zip(problem.data.runs, problem.samples.start_times, problem.traces)
    return [
        Run("", times + start, x, additions=run.additions).undosed(problem.network.species).values
        for run, start, (times, x) in traces
    ]


def main_direction(problem: Problem) -> Direction:
    reacted = _reacted(problem)
    runs = [np.nan_to_num(x - x.mean(axis=0)) for x in reacted]
    _, sizes, directions = np.linalg.svd(np.concatenate(runs), full_matrices=False)
    forwards = sum(float((x[-1] - x[0]) @ directions[0]) for x in runs)
    change = directions[0] * np.sign(forwards) / np.abs(directions[0]).max()
    moved = np.nan_to_num([np.ptp(x, axis=0) / np.maximum(x.max(axis=0), 1e-300) for x in reacted])
    aside = np.abs(change) <= _BYSTANDER
    idle = aside & (np.median(moved, axis=0) < _IDLE)
    single = sizes[0] ** 2 > _ONE_REACTION * sizes @ sizes and (idle == aside).all()
    return Direction(change, idle & single, bool(single))


def step_of(change: Mapping[str, float]) -> Step:
    left, right = (side({name: sign * n for name, n in change.items() if sign * n > 0}) for sign in (-1, 1))
    return Step(left, right)


def net_step(reaction: Reaction, species: Sequence[str]) -> Step:
    """Its net change alone, in lowest terms."""
    counts = np.abs([*reaction.change.values()])
    unit = counts.min() if (counts == counts.min()).all() else 1.0
    return step_of({name: reaction.change[name] / float(unit) for name in species if name in reaction.change})


def overall_steps(direction: Direction, species: Sequence[str]) -> Iterable[Step]:
    """Coefficients for it: whole, with halves, all ones, and last as they were measured."""
    change = np.where(np.abs(direction.change) > _BYSTANDER, direction.change, 0.0)
    if not change.any():
        return []
    sizes = np.abs(change[change != 0])
    # One molecule is the size of some column's change: that which leaves the others nearest to whole numbers.
    units = sizes[sizes * (_MOST_MOLECULES + 0.5) > 1]
    unit = min(
        units,
        key=lambda size: np.sum((sizes / size - np.maximum(np.round(sizes / size), 1)) ** 2) + 0.02 / size,
    )
    measured = change / unit
    nearly = np.where(np.abs(measured - np.round(measured)) < 0.06, np.round(measured), np.round(measured, 2))
    whole = np.sign(change) * np.maximum(np.round(np.abs(measured)), 1)
    halved = whole / 2 if (whole[whole < 0] % 2 == 0).all() else whole
    variants = [whole, halved, np.sign(change), nearly]
    return dict.fromkeys(step_of(dict(zip(species, each.tolist()))) for each in variants if each.any())


def parallel_steps(direction: Direction, species: Sequence[str]) -> list[Step]:
    """One for each product. Rival reactions keep their products nearly in ratio, and so look like a single one."""
    reactants = {name: -1.0 for name, x in zip(species, direction.change) if x < -_BYSTANDER}
    products = [name for name, x in zip(species, direction.change) if x > _BYSTANDER]
    return [step_of(reactants | {name: 1.0}) for name in products] if reactants and len(products) > 1 else []


def pairs_of_steps(problem: Problem) -> list[tuple[Step, Step]]:
    """Where the species move in a plane, pairs of the simplest whole-numbered changes that lie in it, either way."""
    species, n = problem.network.species, len(problem.scale)
    moves = np.concatenate([np.nan_to_num(x - x.mean(axis=0)) for x in _reacted(problem)])
    _, sizes, directions = np.linalg.svd(moves, full_matrices=False)
    if not 3 <= n <= _MOST_ENUMERATED or sizes[2:] @ sizes[2:] > (1 - _ONE_REACTION) / 3 * sizes @ sizes:
        return []
    changes = np.array(np.unravel_index(np.arange(5**n // 2), (5,) * n)).T - 2.0  # one of each opposite pair
    inside = np.linalg.norm(changes @ directions[:2].T, axis=1) / np.linalg.norm(changes, axis=1)
    usable = (inside > _IN_PLANE) & (np.abs(changes) == 1).any(axis=1) & (changes.max(axis=1) > 0)
    chosen = changes[usable][np.argsort(np.abs(changes[usable]).sum(axis=1), kind="stable")[:_SIMPLEST]]
    ways = [[step_of(dict(zip(species, (sign * each).tolist()))) for sign in (1, -1)] for each in chosen]
    return [pair for first, second in combinations(ways, 2) for pair in product(first, second)]
