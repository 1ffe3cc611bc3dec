"""The species' curves as the data alone give them, for starts, scales and the weak form."""

import numpy as np

from crninfer.network.model import Network
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation
from crninfer.problem.samples import Samples


def measured_curves(
    network: Network, samples: Samples, observation: Observation, initial: InitialValues
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each run, its distinct times and [time, species] as the data give it; NaN for the unmeasured.

    Replicates are averaged, gaps are bridged by lines, and given initial values come first.
    """
    species, table = list(observation.direct), network.table
    columns, coefficients = np.array(list(observation.direct.values())).reshape(-1, 2).T
    inert = np.bincount(table.change_species, minlength=table.n_species) == 0
    traces = []
    for run, start, held in zip(samples.data.runs, samples.start_times, initial.values):
        elapsed = np.append(0.0, run.times - start)
        first = np.flatnonzero(np.append(True, elapsed[1:] > elapsed[:-1]))
        values = run.values if run.censored is None else np.where(run.censored, run.values / 2, run.values)
        x = np.full((len(elapsed), len(held)), np.where(inert, held, np.nan))
        x[1:, species] = values[:, columns.astype(int)] / coefficients
        counts = np.add.reduceat(np.isfinite(x), first, dtype=float)
        x = np.add.reduceat(np.where(np.isfinite(x), x, 0.0), first) / np.where(counts > 0, counts, np.nan)
        times, seen = elapsed[first], counts.any(axis=0)
        x[0] = np.where(np.isnan(held), x[0], held)
        if run.additions is not None and len(times) > 1:
            unseen = inert & ~np.isin(np.arange(len(held)), species)
            for t, (kept, gained) in enumerate(zip(*run.additions.passive(network.species, times + start))):
                x[t + 1, unseen] = (kept * x[t] + gained)[unseen]
        for i in np.flatnonzero(seen & np.isnan(x).any(axis=0)):
            known = np.isfinite(x[:, i])
            x[:, i] = np.interp(times, times[known], x[known, i])
        traces.append((times, x))
    return traces
