"""A small PEtab problem with a closed form, and ways to vary it."""

import numpy as np
import pytest


def assert_gradient(problem, values=None, step=1e-5):
    """Along some random directions, each of which moves every estimated parameter in proportion to its size."""
    at, rng = problem.nominal | (values or {}), np.random.default_rng(0)
    gradient = problem.gradient(at)
    for _ in range(3):
        along = {key: at[key] * rng.normal() for key in gradient}
        up, down = (
            problem.log_likelihood({k: at[k] + h * x for k, x in along.items()}) for h in (step, -step)
        )
        terms = np.array([gradient[key] * x for key, x in along.items()])
        assert (up - down) / (2 * step) == pytest.approx(terms.sum(), abs=2e-4 * np.abs(terms).sum())


PARTS = {
    "model": "[A] = 2 | [B] = 0 | k = 9 | r = 9 | A -> B; k * A | B -> A; r * B",
    "conditions": "conditionId | c",
    "observables": "observableId,observableFormula,noiseFormula | y,B,0.1",
    "measurements": "observableId,simulationConditionId,time,measurement | y,c,1,0.9 | y,c,2,1.2",
    "parameters": "parameterId,parameterScale,lowerBound,upperBound,nominalValue,estimate"
    " | k,log10,0.01,100,0.8,1 | r,lin,0,5,0.4,1",
}
MEASURED = "observableId,simulationConditionId,time,measurement"
AFTER = f"{MEASURED},preequilibrationConditionId"


def product(t, k=0.8, r=0.4, start=0.0, total=2.0):
    """B in the model of PARTS."""
    level = total * k / (k + r)
    return level + (start - level) * np.exp(-(k + r) * np.asarray(t, float))


def more(part, text):
    return {part: f"{PARTS[part]} | {text}"}


def observable(formula, noise="0.1", **options):
    return {
        "observables": f"observableId,observableFormula,noiseFormula,{','.join(options)} | y,{formula},{noise},"
        + ",".join(options.values())
    }


def with_prior(kind, numbers, purpose="objective", scale="log10", low=0.01):
    head = f"{PARTS['parameters'].split(' | ')[0]},{purpose}PriorType,{purpose}PriorParameters"
    return {"parameters": f"{head} | k,{scale},{low},100,0.8,1,{kind},{numbers} | r,lin,,,0.4,0"}
