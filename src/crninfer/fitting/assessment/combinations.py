"""Where the data leave constants free, the simplest combinations of them that the data do fix."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from crninfer.fitting.assessment.targets import place_of, slopes_at, unknown, values_at
from crninfer.network.expressions import Expression, apply, names

_MOST = 8  # unknowns of each kind that are combined, since the forms grow as their cube
_FREE = np.log(10.0)  # a range beyond which a constant is not usefully known
_FIXED = np.log(4.0)  # and one within which a combination is


def _forms(loose: Sequence[str], tight: Sequence[str]) -> Iterator[Sequence[Expression]]:
    """By complexity: what parallel steps, fast equilibria and steady states leave."""
    pairs = [*combinations(loose, 2)]
    differences = [apply("-", a, b) for a, b in permutations(loose, 2)]
    yield [*(apply(op, a, b) for a, b in pairs for op in "+/*"), *differences]
    triples = [each for each in permutations([*loose, *tight], 3) if len(set(each) & set(loose)) >= 2]
    ordered = [(a, b, c) for a, b, c in triples if place_of(a) < place_of(b)]
    yield [apply("/", apply(op, a, b), c) for a, b, c in ordered for op in "+*"]
    yield [apply("/", apply("*", a, b), apply("+", c, b)) for a, b, c in triples]


def _ranges(values: np.ndarray) -> np.ndarray:
    """Of the logarithms, over the points; infinite unless all are positive."""
    usable = (values > 0).all(axis=0) & np.isfinite(values).all(axis=0)
    return np.where(usable, np.ptp(np.log(np.where(usable, values, 1.0)), axis=0), np.inf)


def known_combinations(points: np.ndarray, places: np.ndarray) -> list[Expression]:
    """From `points` [point, unknown] that all fit, the best first, among the unknowns at `places`."""
    free = _ranges(points[:, places]) > _FREE
    loose, tight = ([unknown(i) for i in places[chosen][:_MOST]] for chosen in (free, ~free))
    if len(loose) < 2:
        return []
    columns, found, directions = [*map(place_of, loose)], list[Expression](), np.zeros((0, len(loose)))
    middle = points[np.argmax((points[:, columns] > 0).all(axis=1))]
    for forms in filter(None, _forms(loose, tight)):
        ranges = _ranges(values_at(forms, points))
        for form in (forms[i] for i in np.argsort(ranges, kind="stable") if ranges[i] < _FIXED):
            along = (slopes_at([form], middle)[0] * middle)[columns]
            fresh = along - directions.T @ (directions @ along)
            used = {name for each in found for name in names(each)}
            # Only what is new: it may not restate the earlier ones, nor be a constant that drowns the rest.
            restates = np.linalg.norm(fresh) <= 0.3 * np.linalg.norm(along) or not np.isfinite(along).all()
            adds = set(names(form)).intersection(loose) - used
            if adds and not restates and _varies_in_parts(form, points, loose):
                found.append(form)
                directions = np.vstack([directions, fresh / np.linalg.norm(fresh)])
    return found


def _varies_in_parts(form: Expression, points: np.ndarray, loose: Sequence[str]) -> bool:
    """Whether each free unknown in it matters: with that one held, it would no longer be fixed."""
    for name in set(names(form)) & set(loose):
        held = points.copy()
        held[:, place_of(name)] = points[:, place_of(name)].min()
        if _ranges(values_at([form], held))[0] < _FIXED:
            return False
    return True
