import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from typer.testing import CliRunner

import crninfer
from crninfer import ComputationError, InputError
from crninfer.cli import app
from crninfer.network.libraries.metabolic import balanced_network, cycle_network
from crninfer.studies.metabolic import PRESETS, activity_rank, generate, r_squared
from crninfer.studies.metabolism.euler import euler

SMALL = {"n_metabolites": 12, "n_reactions": 21, "frames": 100}


@pytest.mark.parametrize("seed", range(3))
def test_random_reactions_are_balanced_and_distinct(seed):
    network = balanced_network(10, 80, np.random.default_rng(seed))
    assert len({reaction.identity for reaction in network.reactions}) == 80
    assert not network.stoichiometry.sum(axis=0).any()
    for reaction in network.reactions:
        assert 1 <= len(reaction.reactants) <= 3 and set(reaction.orders.values()) <= {1, 2}
        assert reaction.orders.keys().isdisjoint(dict(reaction.products))


@pytest.mark.parametrize(("species", "count"), [(100, 255), (100, 510), (1000, 2560), (20, 23)])
def test_cycles_close_cover_every_metabolite_and_repeat_no_pair(species, count):
    network = cycle_network(species, count, np.random.default_rng(0))
    assert len({frozenset(reaction.orders) for reaction in network.reactions}) == len(network) == count
    assert not network.stoichiometry.sum(axis=0).any() and not network.stoichiometry.sum(axis=1).any()
    assert len({name for r in network.reactions[: species + 3] for name in r.species}) == species


def test_the_published_form_repeats_pairs():
    reactions = generate("rank-70", frames=2, published=True).reactions.reactions
    assert len({frozenset(reaction.orders) for reaction in reactions}) < len(reactions) == 510


@pytest.mark.parametrize("kinetics", ["mass-action", "saturating"])
def test_accurate_data_solve_the_equations(kinetics):
    made = generate("rank-50", kinetics=kinetics, km=2.0, **SMALL)
    pairs = [[made.reactions.index[name] for name in r.orders] for r in made.reactions.reactions]

    def field(_, c):
        rates = made.k * (c if kinetics == "mass-action" else c / (2 + c))[pairs].prod(axis=1)
        return made.reactions.stoichiometry @ rates - made.lambdas * (c - made.baselines)

    exact = solve_ivp(
        field, made.times[[0, -1]], made.initial[0], "DOP853", made.times, rtol=1e-11, atol=1e-13
    )
    np.testing.assert_allclose(made.clean[0], exact.y.T, rtol=1e-6)
    assert np.bincount(made.types).tolist() == [6, 6]
    assert set(zip(made.lambdas, made.baselines)) == {(0.001, 4.0), (0.002, 6.0)}


def test_flux_limiting_shares_a_scarce_substrate_where_clamping_makes_mass():
    table, none = crninfer.read_network(["A -> B; 3", "A -> C; 1"]).table, np.zeros(3)
    limited, clamped = (
        euler(table, none, none, np.array([1.0, 0, 0]), 1.0, 2, flag) for flag in (True, False)
    )
    np.testing.assert_allclose(limited[1], [0, 0.75, 0.25], atol=1e-15)
    np.testing.assert_allclose(clamped[1], [0, 3, 1])


def test_euler_steps_converge_at_first_order():
    def error(dt):
        options = SMALL | {"dt": dt, "frames": round(2 / dt) + 1}
        stepped, exact = (
            generate("rank-50", integrator=name, **options).clean for name in ("euler", "accurate")
        )
        return np.abs(stepped - exact).max()

    assert error(0.02) / error(0.01) == pytest.approx(2, rel=0.05)


def test_the_pure_preset_conserves_mass():
    made = generate("pure")
    np.testing.assert_allclose(made.clean[0].sum(axis=1), made.initial.sum())
    assert made.clean.shape == (1, 2880, 100) and made.clean.min() >= 0 and len(made.network) == 64


def test_noise_and_runs_leave_the_network_alone():
    clean, noisy = generate("rank-50", seed=3, frames=288), generate("rank-50", 0.05, runs=10, seed=3)
    assert clean.network == noisy.network != generate("rank-50", seed=4, frames=2).network
    np.testing.assert_array_equal(clean.clean[0], noisy.clean[0])
    errors = np.array([run.values for run in noisy.data.runs]) - noisy.clean
    assert errors.std() / noisy.clean.std() == pytest.approx(0.05, rel=0.01)


def test_measures():
    assert activity_rank(np.diag([10.0, 3, 1, 0.1])) == 2  # 109 of 110.01
    assert activity_rank(np.diag([10.0, 3, 1.2, 0.1])) == 3
    assert r_squared(np.array([0.0, 2]), np.array([1.0, 3])) == 0  # perfectly correlated, but offset


@pytest.mark.parametrize(
    "options",
    [
        {"noise": np.nan},
        {"runs": 0},
        {"frames": 1},
        {"kinetics": "hill"},
        {"size": 3},
        {"n_metabolites": 5},
        {"km": 0},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        generate("rank-50", **options)


def test_divergence_is_a_failure():
    with pytest.raises(ComputationError, match="diverged"):
        generate("rank-50", published=True, dt=5.0)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_command_writes_what_the_other_commands_read(tmp_path, preset):
    options = f"--runs 2 --frames 20 --metabolites 12 --reactions 15 --seed 2 --out {tmp_path}"
    assert CliRunner().invoke(app, ["generate", preset, *options.split()]).exit_code == 0
    made = generate(preset, runs=2, frames=20, seed=2, n_metabolites=12, n_reactions=15)
    np.testing.assert_allclose(
        [run.values for run in crninfer.read_data(tmp_path / "data.csv").runs], made.clean
    )
    assert crninfer.read_network(tmp_path / "truth.txt").table.k.tolist() == made.network.table.k.tolist()
    bare = crninfer.read_network(tmp_path / "reactions.txt").reactions
    assert [(r.identity, r.k) for r in bare] == [(r.identity, None) for r in made.reactions.reactions]
    assert len(crninfer.read_network(tmp_path / "candidates.txt")) == 12 * 11
    assert json.loads((tmp_path / "summary.json").read_text())["activity_rank"] == made.rank
