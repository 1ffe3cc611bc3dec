"""Results made from known networks, with no fitting."""

import numpy as np
import pytest

import crninfer
from crninfer.data.dataset import Dataset, Run
from crninfer.results.record import Estimate, Inclusion, Model, NoiseEstimate, Record

CHAIN = ("A -> B; 1", "2 B -> C; 0.5")


def model_of(lines, initial, observation, probability):
    """Every constant is known to 5%."""
    reactions = crninfer.read_network(list(lines)).reactions if lines else ()
    estimates = tuple(Estimate(r, 0.9 * r.k, 1.1 * r.k) for r in reactions)
    spread = np.eye(len(reactions), len(reactions) + initial.size) * 0.05
    spread *= np.array([r.k for r in reactions])[:, None]
    return Model(estimates, initial, observation, 0.01, 10.0, probability, spread=spread)


def make_result(lines=CHAIN, runs=1, rows=12, rival=None, measured=None, **fields):
    """Noisy data from `lines`, as a fit; or with a `rival`, as an inference that gives it 30%."""
    network, rng = crninfer.read_network(list(lines)), np.random.default_rng(0)
    species, times = network.species, np.linspace(0, 5, rows)
    measured = measured or dict(zip(species, np.eye(len(species))))
    initial, observation = rng.uniform(0.2, 1, (runs, len(species))), np.array([*measured.values()], float)
    exact = [crninfer.simulate(network, x0, times).values @ observation.T for x0 in initial]
    table = tuple(Run(f"r{i}", times, x + rng.normal(0, 0.01, x.shape)) for i, x in enumerate(exact))
    ranked = [(lines, None)] if rival is None else [(lines, 0.7), (rival, 0.3)]
    models = tuple(model_of(text, initial, observation, share) for text, share in ranked)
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
