"""Findings for the graph network and for SIR."""

import pandas as pd

from crninfer.studies.findings.parts import Read, listed


def _median(read: Read, column: str, by: str, label: str) -> str:
    return listed(read("neural_scores").groupby(["method", by])[column].median(), ".3f", label)


def _rms(table: pd.DataFrame, true: str, by: str) -> str:
    return listed(((table["fitted"] - table[true]) ** 2).groupby(table[by]).mean() ** 0.5, ".2g")


def neural_scores(read: Read) -> str:
    r2, share = (
        _median(read, name, "noise", "{} at noise {:g}")
        for name in ("r2_homeostasis", "determined_homeostasis")
    )
    return f"The median R² of the homeostasis is {r2}. The median share of species whose λ is determined is {share}."


def neural_constants(read: Read) -> str:
    return (
        f"The median R² of the constants is {_median(read, 'r2_k', 'kinetics', 'the {} fit of {} kinetics')}."
    )


def neural_functions(read: Read) -> str:
    table = read("neural_functions").query("method == 'neural'")
    return f"The graph network's RMS error is {_rms(table, 'true', 'function')}."


def neural_rollout(read: Read) -> str:
    return f"The RMS error of the concentrations is {_rms(read('neural_rollout'), 'true', 'method')}."


def sir_fits(read: Read) -> str:
    return f"The RMS distance from the counts is {_rms(read('sir_curves'), 'counted', 'method')}."


def sir_training(read: Read) -> str:
    rows = read("sir_estimates").query("method == 'pinn'")
    near = (rows["error"].abs() < 0.05 * rows["beta"]).sum()
    return f"Training ends within 5% of the true β in {near} of {len(rows)} epidemics."


def sir_errors(read: Read) -> str:
    table = read("sir_estimates")
    medians = table[["error", "cpu_seconds"]].abs().groupby(table["method"]).median()
    return (
        f"The median error is {listed(medians['error'], '.2g')}. "
        f"The median seconds are {listed(medians['cpu_seconds'], '.2g')}."
    )
