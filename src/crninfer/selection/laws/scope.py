"""What the search of laws may find, by the options and by what the runs vary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crninfer.network.expressions import NO_AMOUNTS
from crninfer.network.reaction import Reaction
from crninfer.problem.conditions import level
from crninfer.problem.problem import Problem
from crninfer.selection.laws.mechanism import Step
from crninfer.selection.laws.space import Space
from crninfer.selection.laws.stoichiometry import Direction, overall_steps

_VARIED = 1.1  # the least ratio between runs' loadings from which an order can be learnt
_MOST_EXTRA = 8


@dataclass(frozen=True)
class Scope:
    """What the search may find beyond its library."""

    laws: bool = True  # anything but mass action
    overall: Sequence[Reaction] = ()  # if given, these are the reactions, and only their laws are sought
    allowed: Callable[[Reaction], bool] = lambda _: True


def varied_inputs(problem: Problem) -> list[str]:
    """The conditions, other than temperature, that differ between runs or within one."""
    data, found = problem.data, []
    for name in data.conditions:
        values = data.condition_values(name)
        least = values.min() * (1 - data.dilution * (name in data.loadings))
        if name not in NO_AMOUNTS and least >= 0 and values.max() > _VARIED * least:
            found.append(name)
    return found


def space_of(problem: Problem, direction: Direction, extra: Sequence[Step], scope: Scope) -> Space:
    species, inputs = problem.network.species, varied_inputs(problem)
    overall = [*overall_steps(direction, species)]
    idle = [name for name, still in zip(species, direction.idle) if still]
    losses = [Step(((name, 1.0),), ()) for name in species] * direction.single
    scale = dict(zip(species, problem.scale.tolist())) | {
        name: float(level(problem.data, name).max()) for name in inputs
    }
    hidden = next(
        name for i in range(1, len(scale) + 2) if (name := f"X{i}") not in (*scale, *problem.data.conditions)
    )
    scale[hidden] = float(problem.with_species(hidden).scale[-1])
    extra = [step for step in extra if dict(step.products).keys().isdisjoint(idle)]
    steps = [*dict.fromkeys([*overall, *extra[:_MOST_EXTRA], *losses])]
    return Space(
        species,
        (*inputs, *idle),
        hidden,
        scale,
        problem.span,
        steps,
        scope.allowed,
        scope.laws,
        bool(scope.overall),
    )
