"""Findings for the graph network and for SIR."""

import pandas as pd

from crninfer.studies.findings.parts import Read, listed


def _rms(table: pd.DataFrame, true: str, by: str) -> str:
    return listed(((table["fitted"] - table[true]) ** 2).groupby(table[by]).mean() ** 0.5, ".2g")


def neural_scores(read: Read) -> str:
    table = read("neural_scores").query("method == 'neural'").groupby("noise")
    r2, share = (
        listed(table[name].median(), form, "noise {:g}")
        for name, form in (("r2_homeostasis", ".3f"), ("determined_homeostasis", ".0%"))
    )
    return f"The graph network's median R² of the homeostasis is {r2}. The share of λ that it determines is {share}."


def neural_constants(read: Read) -> str:
    r2 = read("neural_scores").groupby(["method", "kinetics"])["r2_k"].median()
    return f"The median R² of the constants is {listed(r2, '.3f', 'the {} fit of {} kinetics')}."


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
