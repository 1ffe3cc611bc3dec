"""Results made from known networks with no fitting, and a few real fits that hold every kind of parameter."""

from collections import namedtuple
from functools import cache

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.data.dataset import Dataset, Run
from crninfer.network.dimensions import format_unit, native_dimension
from crninfer.network.expressions import product, total
from crninfer.network.model import Network
from crninfer.results.record import Estimate, Inclusion, Model, NoiseEstimate, Record, Spread

CHAIN = ("A -> B; 1", "2 B -> C; 0.5")
Fitted = namedtuple("Fitted", "result data options")


def model_of(lines, species, initial, observation, probability):
    """Every constant is known to 5%."""
    network = Network.of(crninfer.read_network(list(lines)).reactions, species)
    units = (format_unit(native_dimension(r), "mM", "min") for r in network.reactions)
    estimates = tuple(
        Estimate(r, 0.9 * r.k, 1.1 * r.k, unit=unit, rate_law=r.rate_law())
        for r, unit in zip(network.reactions, units)
    )
    signals = tuple(
        total(product([float(w), name]) for w, name in zip(row, species) if w) for row in observation
    )
    own = np.zeros((len(initial), 0, len(species)))
    spread = Spread(np.diag(0.05 * network.table.k), np.zeros((len(network), *initial.shape)), own)
    return Model(
        network, estimates, initial, observation, signals, 0.01, 10.0, probability=probability, spread=spread
    )


def make_result(lines=CHAIN, runs=1, rows=12, rival=None, measured=None, **fields):
    """Noisy data from `lines`, as a fit; or with a `rival`, as an inference that gives it 30%."""
    network, rng = crninfer.read_network(list(lines)), np.random.default_rng(0)
    species, times = network.species, np.linspace(0, 5, rows)
    measured = measured or dict(zip(species, np.eye(len(species))))
    initial, observation = rng.uniform(0.2, 1, (runs, len(species))), np.array([*measured.values()], float)
    exact = [crninfer.simulate(network, x0, times).values @ observation.T for x0 in initial]
    table = tuple(Run(f"r{i}", times, x + rng.normal(0, 0.01, x.shape)) for i, x in enumerate(exact))
    ranked = [(lines, None)] if rival is None else [(lines, 0.7), (rival, 0.3)]
    models = tuple(model_of(text, species, initial, observation, share) for text, share in ranked)
    held = [
        {estimate.reaction.equation: model.probability for estimate in model.estimates} for model in models
    ]
    reactions = tuple(
        Inclusion(name, None if rival is None else sum(each.get(name, 0) for each in held))
        for name in held[0] | held[-1]
    )
    data = Dataset(tuple(measured), table, "min", "mM", "runs.csv")
    noise = NoiseEstimate("species", dict.fromkeys(measured, 0.01))
    record = Record(
        "fit" if rival is None else "infer", species, data, (0.0,) * runs, models, reactions, noise
    )
    return crninfer.Result(**vars(record) | fields)


@pytest.fixture(scope="session")
def make():
    return make_result


def runs_of(lines, settings, sd=0.005, **constant):
    """A run for each setting. Each of `constant` is a column, with a value for each run."""
    rng, frames = np.random.default_rng(0), []
    for i, setting in enumerate(settings):
        solution = crninfer.simulate(lines, setting, np.linspace(0, 8, 13))
        solution.values += rng.normal(0, sd, solution.values.shape)
        frames.append(
            solution.to_frame().assign(experiment=f"r{i}", **{name: x[i] for name, x in constant.items()})
        )
    return pd.concat(frames, ignore_index=True)


def _formula():
    data = runs_of(["S -> P; rate = 0.5 * S / (1.5 + S)"], ["S=1,P=0", "S=4,P=0"])
    lines = ["S -> P; rate = Vmax * S / (Km + S)", "efficiency := Vmax / Km"]
    return data.assign(P=3 * data.P + 0.2), lines, {"observe": "P = e * P + background", "initial": "S=?,P=0"}


def _orders():
    loadings = [0.1, 0.2, 0.4]
    settings = [{"A": a, "B": 0, "c": c} for a, c in zip([1, 2, 1.5], loadings)]
    data = runs_of(["A -> B; rate = 2 * A^1.5 * c"], settings, cat=loadings)
    return data, ["A -> B; order A=? cat=?"], {"condition": ["cat"]}


def _grouped():
    settings = [{"A": 1, "B": 0, "k": k} for k in (0.2, 0.6, 0.2)]
    data = runs_of(["A -> B; k"], settings, soil=["loam", "sand", "loam"])
    return data, ["A -> B; k1", "k1 by soil"], {}


def _by_run():
    return _grouped()[0].drop(columns="soil"), ["A -> B; k1", "k1 by run"], {}


def _arrhenius():
    lines, degrees = ["A -> B; 0.3; Ea=50", "reference temperature = 30 °C"], [20, 30, 40]
    data = runs_of(lines, [{"A": 1, "B": 0, "temperature": t} for t in degrees], temperature=degrees)
    headings = {"temperature": "temperature (°C)", "time": "time (min)", "A": "A (mM)", "B": "B (mM)"}
    return data.rename(columns=headings), ["A -> B"], {}


def _ambiguous():
    data = runs_of(["A -> B; 0.3", "B -> C; 1.2"], ["A=1,*=0"])
    return data[["time", "C"]], ["A -> B", "B -> C"], {"initial": "A=1,*=0"}


def _lognormal():
    data = runs_of(["A -> 0; 0.8"], ["A=1", "A=5"], 0)
    data["A"] *= np.random.default_rng(0).lognormal(0, 0.1, len(data))
    return data, ["A -> 0"], {"noise": "lognormal"}


def _flawed():
    """Runs that differ in rate, with one value that stands for a failed reading."""
    data = runs_of(["A -> B; k"], [{"A": 1, "B": 0, "k": 0.4 * x} for x in (0.92, 1.0, 1.08, 0.96, 1.05)])
    data.loc[5, "B"] = -999
    return data, ["A -> B"], {"initial": "A=1,B=0"}


CASES = {
    case.__name__[1:]: case
    for case in (_formula, _orders, _grouped, _by_run, _arrhenius, _ambiguous, _lognormal, _flawed)
}


@pytest.fixture(scope="session")
def fitted():
    """By the name of a case: its result, with its data and the options that it was fitted with."""

    @cache
    def fit(name):
        data, lines, options = CASES[name]()
        return Fitted(crninfer.fit(data, lines, workers=1, **options), data, options)

    return fit


@pytest.fixture(params=CASES)
def case(request, fitted):
    return fitted(request.param)
