"""What changes together: overall reactions, read from the columns' joint changes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.network.reaction import Reaction, side
from crninfer.problem.problem import Problem
from crninfer.selection.laws.mechanism import Step

_BYSTANDER = (
    0.12  # of the largest change; a column that moves less takes no part, with coefficients of up to 4
)
_MOST_MOLECULES = 4


class Direction(NamedTuple):
    """The way in which the species mostly move, forwards in time."""

    change: np.ndarray  # [species], the largest being 1 in size
    explained: float  # its share of all the movement


def main_direction(problem: Problem) -> Direction:
    runs = [np.nan_to_num(x - x.mean(axis=0)) for _, x in problem.traces]
    _, sizes, directions = np.linalg.svd(np.concatenate(runs), full_matrices=False)
    forwards = sum(float((x[-1] - x[0]) @ directions[0]) for x in runs)
    change = directions[0] * np.sign(forwards) / np.abs(directions[0]).max()
    return Direction(change, float(sizes[0] ** 2 / max(sizes @ sizes, 1e-300)))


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
