"""The search of libraries that are too large to linearise whole, on small ones with the limits lowered."""

import numpy as np
import pytest

import crninfer
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.residuals.quadratic import gram_block
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.problem.pose import Measurements
from crninfer.selection.search import pool, survey
from crninfer.selection.search.moves import Rules, neighbours

TRUTH = ["A + B -> C; 0.9", "C -> D + E; 0.4", "2 D -> F; 0.7", "E -> B; 0.3", "F -> A + E; 0.2"]


@pytest.fixture(scope="module")
def runs(measure):
    starts = [dict(zip("ABCDEF", row)) for row in np.random.default_rng(0).uniform(0.1, 1.5, (4, 6))]
    return measure(TRUTH, starts, np.linspace(0, 8, 25))


@pytest.fixture(scope="module")
def shooting(runs):
    problem = Measurements.of(crninfer.read_data(runs[0])).pose(crninfer.library([*"ABCDEF"]), runs[1])
    return Shooting(problem, Noise.of(problem.samples, 0.01), 1e-9)


def part_of_the_truth(shooting):
    rows = {reaction.identity: row for row, reaction in enumerate(shooting.problem.network.reactions)}
    found = sorted((rows[each.identity], each.k) for each in crninfer.read_network(TRUTH[:4]).reactions)
    return shooting.measure(Fit(*map(np.array, zip(*found)), np.zeros(0)))


def test_a_model_of_some_reactions_is_that_part_of_the_whole(shooting):
    fit, among = part_of_the_truth(shooting), np.arange(100, 160)
    whole, part, rows = shooting.linearise(fit), shooting.linearise(fit, among), np.union1d(among, fit.rows)
    gram = gram_block(whole, rows)
    np.testing.assert_allclose(gram_block(part, rows), gram, atol=1e-6 * gram.max())
    np.testing.assert_allclose(part.linear[rows], whole.linear[rows], atol=1e-6 * gram.max())
    assert not np.delete(part.diagonal, rows).any()


@pytest.mark.parametrize("count", [1, 3, 10])
def test_the_few_best_moves_are_the_best_of_all(shooting, count):
    fit, size = part_of_the_truth(shooting), len(shooting.problem.network)
    rules = Rules(0, 12.0 * np.arange(size + 2), 4 * np.random.default_rng(count).random(size))
    q, rows = shooting.linearise(fit), np.union1d(fit.rows, [50, 300])
    every, few = (np.sort(neighbours(q, rows, rules, n).change) for n in (20_000, count + 1))
    assert few == pytest.approx(every[: count + 1])


def test_a_screened_search_finds_the_network_on_any_number_of_workers(runs, monkeypatch):
    monkeypatch.setattr(pool, "_DEAR", 0)
    for name, value in (("MOST_WHOLE", 0), ("_GROUP", 30), ("_NEWCOMERS", 4)):
        monkeypatch.setattr(survey, name, value)
    one, two = (crninfer.infer(runs[0], initial=runs[1], workers=count) for count in (1, 2))
    true = {reaction.identity for reaction in crninfer.read_network(TRUTH).reactions}
    assert {reaction.identity for reaction in one.network.reactions} == true and one.best.probability > 0.5
    assert [model.score for model in one.networks] == [model.score for model in two.networks]
