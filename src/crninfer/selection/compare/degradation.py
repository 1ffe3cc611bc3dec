"""What a study of degradation reports: DT50, DT90 and the χ² error of FOCUS (2006), as mkin computes it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri, stdtrit

from crninfer.network.dimensions import DURATION, format_unit
from crninfer.network.expressions import TEMPERATURE, apply, factors, product, total
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.reaction import Reaction
from crninfer.results.predict import roll
from crninfer.results.record import Model, Quantity, Record

_ENDPOINTS = {"DT50": 0.5, "DT90": 0.1}  # the share that remains
_HORIZON = np.geomspace(1e-4, 1e2, 1200)  # of a study's length, in steps of about 1%


def with_metabolites(network: Network, formed: Sequence[str]) -> Network:
    """Each takes a fraction `f_NAME` of what the parent loses, and decays at `k_NAME`."""
    (loss,), shares = network.reactions, {name: f"f_{name}" for name in formed}
    law = factors(loss.formula)
    paths = [replace(loss, products=((n, 1.0),), rate=product([f, *law])) for n, f in shares.items()]
    sink = replace(loss, rate=product([apply("-", 1.0, total(shares.values())), *law]))
    decays = [Reaction(((name, 1.0),), (), constant=f"k_{name}") for name in formed]
    fresh = [*(Parameter(f, high=1.0) for f in shares.values()), *(Parameter(f"k_{name}") for name in formed)]
    return replace(
        network,
        species=(*network.species, *formed),
        reactions=(*paths, sink, *decays),
        parameters=(*network.parameters, *fresh),
    )


def _unknowns(record: Record, model: Model) -> np.ndarray:
    """[column] How many were fitted to it. A metabolite has its fraction and its constant, the parent the rest."""
    assert record.given_initial is not None
    columns, fitted = record.data.columns, [p.name for p in model.parameters if p.status != "fixed"]
    estimated = dict(zip(record.species, np.isnan(record.given_initial).sum(axis=0)))
    counts = np.array([fitted.count(f"f_{name}") + fitted.count(f"k_{name}") for name in columns])
    unnamed = sum(e.reaction.plain and not e.reaction.fixed for e in model.estimates)
    counts[counts.argmin()] += len(fitted) + unnamed - counts.sum()
    return counts + [estimated.get(name, 0) for name in columns]


def _chi2_errors(record: Record, model: Model) -> Iterator[Quantity]:
    """The least error, as a share of the mean, at which the means of replicates would pass a χ² test at 5%."""
    assert record.given_initial is not None
    columns, pairs = record.data.columns, []
    for r, run in enumerate(record.data.runs):
        given = dict(zip(record.species, np.isfinite(record.given_initial[r])))
        times = np.unique(run.times)
        for time, predicted in zip(times, roll(record, model, times, r, measured=True).values):
            for c, values in enumerate(run.measured[run.times == time].T):
                if np.isfinite(values).any() and not (
                    time == record.start_times[r] and given.get(columns[c])
                ):
                    pairs.append((c, np.nanmean(values), predicted[c]))
    (column, mean, fitted), unknowns = np.array(pairs).T, _unknowns(record, model)
    parts = {"chi2_error": (column >= 0, unknowns.sum())}
    parts |= {
        f"chi2_error_{name}": (column == c, unknowns[c]) for c, name in enumerate(columns) if columns[1:]
    }
    for name, (own, count) in parts.items():
        if (freedom := own.sum() - count) > 0 and (level := mean[own].mean()) > 0:
            error = np.sqrt(((mean - fitted)[own] ** 2).sum() / chdtri(freedom, 0.05)) / level
            yield Quantity(name, float(100 * error), None, None, "%")


def _read_off(record: Record, model: Model, parent: str) -> Iterator[Quantity]:
    """For a model with no formula for them: where the parent's curve crosses each share, and its 95% band."""
    data, reference = record.data, model.network.reference
    times = _HORIZON * max(run.times[-1] - start for run, start in zip(data.runs, record.start_times))
    i = record.species.index(parent)
    start = dict(zip(record.species, model.initial[0].tolist()))
    start |= {TEMPERATURE: reference.value} if reference else {}
    path = roll(
        replace(record, noise=replace(record.noise, flaws={})), model, times, 0, start, uncertain=True
    )
    assert path.shifts is not None
    # On the scale of ln(−ln share), first order is a straight line in ln t, and the band stays between 0 and 1.
    left = np.clip(path.values[:, i] / start[parent], 1e-6, 1 - 1e-9)
    curve, sd = np.log(-np.log(left)), np.linalg.norm(path.shifts[:, i], axis=1) / start[parent]
    freedom = max(data.n_values - _unknowns(record, model).sum(), 1)
    width = stdtrit(freedom, 0.975) * np.sqrt(data.n_values / freedom) * sd / (left * -np.log(left))
    for name, share in _ENDPOINTS.items():
        level = np.log(-np.log(share))
        value = float(np.interp(level, curve, times)) if curve[-1] > level else None
        # Far from the crossing a linear band means little, so each limit is the nearest time that it rules out.
        before, after = np.flatnonzero(curve + width < level), np.flatnonzero(curve - width > level)
        low = float(times[before[-1]]) if len(before) else None
        high = float(times[after[0]]) if len(after) else None
        yield Quantity(
            name,
            value,
            low,
            high,
            format_unit(DURATION[:2], data.unit, data.time_unit),
            "estimated" if low and high else "unbounded",
        )


def with_endpoints(record: Record, parent: str) -> Record:
    def described(model: Model) -> Model:
        known = {quantity.name for quantity in model.derived}
        missing = _read_off(record, model, parent) if known.isdisjoint(_ENDPOINTS) else ()
        return replace(model, derived=(*missing, *model.derived, *_chi2_errors(record, model)))

    return replace(record, networks=tuple(map(described, record.networks)))
