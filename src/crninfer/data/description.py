"""What was read, as a command says it before its work."""

from collections.abc import Sequence

import numpy as np

from crninfer.data.dataset import Dataset


def describe(dataset: Dataset, loadings: Sequence[str] = ()) -> str:
    """What was read and what was skipped, in a few lines. `loadings` are columns to list apart from the species."""

    def listed(names: Sequence[str]) -> str:
        return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")

    runs, species = dataset.runs, [name for name in dataset.columns if name not in loadings]
    start, end = min(run.times[0] for run in runs), max(run.times[-1] for run in runs)
    censored = sum(int(run.censored.sum()) for run in runs if run.censored is not None)
    with_sd = sum(int(np.isfinite(run.sd).sum()) for run in runs if run.sd is not None)
    extras = [
        f", {count:,} {what}" for count, what in [(censored, "censored"), (with_sd, "with an sd")] if count
    ]
    lines = [
        f"Read {dataset.source}: {dataset.n_values:,} values{''.join(extras)}.",
        f"{len(runs):,} run{'s' * (len(runs) > 1)}: {listed([run.name for run in runs])}",
        f"{len(species):,} species ({dataset.unit or 'no unit'}): {listed(species)}",
        *[f"Loadings, steady in each run: {listed(loadings)}"] * bool(loadings),
        f"Time from {start:g} to {end:g} {dataset.time_unit or '(no unit)'}",
        *(
            [f"Conditions: {listed([_span(dataset, name) for name in dataset.conditions])}"]
            * bool(dataset.conditions)
        ),
        *dataset.notes[:20],
    ]
    if len(dataset.notes) > 20:
        lines.append(f"And {len(dataset.notes) - 20:,} more notes.")
    return "\n  ".join(lines)


def _span(dataset: Dataset, name: str) -> str:
    values = dataset.condition_values(name)
    unit = f" {dataset.temperature_unit}" if name == "temperature" else ""
    return f"{name} {values.min():g}" + f" to {values.max():g}" * bool(np.ptp(values)) + unit
