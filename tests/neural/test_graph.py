import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer import ComputationError, InputError
from crninfer.problem.pose import Measurements
from crninfer.saving.guard import Output

jax = pytest.importorskip("jax")

from crninfer.fitting.residuals.weak import WeakForm  # noqa: E402
from crninfer.neural.graph_dynamics import Dynamics  # noqa: E402
from crninfer.neural.graph_loss import Frames, Loss  # noqa: E402
from crninfer.neural.graph_model import GraphNetwork, Scales, double_precision  # noqa: E402
from crninfer.neural.graph_training import EVERYTHING, Training, flatten, with_weights  # noqa: E402
from crninfer.neural.graph_wiring import Inputs, Outputs  # noqa: E402
from crninfer.studies.graph_network import scores as neural  # noqa: E402
from crninfer.studies.metabolic import generate  # noqa: E402

CHAIN = ["A -> B", "B -> C"]
SATURATING = ["A -> B; 1.5; saturating Km=2", "B -> C; 0.6; saturating Km=2"]
STARTS = ([5, 0, 0], [2, 4, 1], [4, 1, 5])
SMALL = {"n_metabolites": 12, "n_reactions": 21, "runs": 3, "frames": 200}


def measured(lines, runs=1, noise=0.0, end=15, count=50):
    rng, parts = np.random.default_rng(0), []
    for run, start in enumerate(STARTS[:runs]):
        table = crninfer.simulate(lines, dict(zip("ABC", start)), np.linspace(0, end, count)).to_frame()
        table[list("ABC")] += noise * rng.normal(size=(count, 3))
        parts.append(table.assign(experiment=f"run{run}"))
    return pd.concat(parts)


def fit(data, lines=CHAIN, **options):
    return crninfer.fit(data, lines, kinetics="neural", workers=1, **options)


@pytest.fixture(scope="module")
def saturated():
    return fit(measured(SATURATING))


def test_it_learns_saturation_and_leaves_out_needless_homeostasis(saturated):
    c = np.linspace(0.05, 5, 30)
    np.testing.assert_allclose(Dynamics.of(saturated).substrate(c), 3 * c / (2 + c), rtol=2e-3)
    np.testing.assert_allclose(saturated.network.table.k, [0.5, 0.2], rtol=1e-3)  # the rates at c = 1
    assert saturated.adequate and "homeostasis" not in saturated.to_dict()
    assert not jax.config.jax_enable_x64


def test_a_loaded_result_rolls_forward_with_the_learned_function(saturated, tmp_path):
    Output("a result", [tmp_path / "model.xml"]).write({tmp_path / "model.xml": "from an earlier fit"})
    saturated.save(tmp_path)
    assert not list(tmp_path.glob("model.*"))
    loaded, times = crninfer.load(tmp_path), np.linspace(0, 10, 6)
    true = crninfer.simulate(SATURATING, "A=3,B=2,C=0", times).values
    np.testing.assert_allclose(loaded.predict(times, "A=3,B=2,C=0")[list("ABC")], true, atol=2e-3)
    assert loaded.to_dict() == json.loads((tmp_path / "result.json").read_text())
    assert pd.read_csv(tmp_path / "reactions.csv").rate_law[0] == "k*g([A], 1)"
    assert "Substrate function, order 1" in (tmp_path / "report.html").read_text()


def test_damaged_weights_are_refused(saturated):
    weights = saturated.extras["neural"] | {"embedding": [[0.0]]}
    with pytest.raises(InputError, match="damaged"):
        replace(saturated, extras={"neural": weights}).predict()


def test_it_learns_an_order_that_it_was_not_told():
    result, c = (
        fit(measured(["A -> B; 0.2; order A=2", "B -> C; 0.1; order B=2"], noise=0.005)),
        np.arange(1.0, 5),
    )
    np.testing.assert_allclose(Dynamics.of(result).substrate(c), c**2, rtol=0.02)


def test_it_learns_homeostasis_that_is_not_a_line():
    result = fit(measured(["A -> B; 0.3", "B -> C; 0.2", "C -> 0; 0.8; saturating Km=1"], runs=3))
    c = np.linspace(0.2, 5, 20)
    learned = Dynamics.of(result).homeostasis(np.tile(c[:, None], 3))
    np.testing.assert_allclose(learned, np.outer(-0.8 * c / (1 + c), [0, 0, 1]), atol=0.01)


def test_sums_fixed_constants_and_inflows():
    lines = ["A + B -> C; 0.02; additive", "C -> A + B; 0.2", "0 -> A; 0.1"]
    result = fit(
        measured(lines, runs=3), ["A + B -> C", "C -> A + B; 0.2 fixed", "0 -> A"], aggregation="sum"
    )
    np.testing.assert_allclose(result.network.table.k, [0.02, 0.2, 0.1], rtol=2e-3)
    assert [estimate.status for estimate in result.best.estimates] == ["estimated", "fixed", "estimated"]


def test_the_answer_does_not_depend_on_the_units():
    data = measured(["A -> B; 0.5", "B -> C; 0.2"], noise=0.01)
    data[list("ABC")] *= 1e-6
    np.testing.assert_allclose(
        fit(data.assign(time=60 * data.time)).network.table.k * 60, [0.5, 0.2], rtol=0.02
    )


def test_constants_homeostasis_types_and_stoichiometry_of_a_metabolism():
    made = generate("rank-50", seed=1, **SMALL)
    given = neural.graph_of(made, with_products=False)
    result = fit(made.data, given, learn_stoichiometry=True)
    scores = neural.scores(made, result)
    assert scores["r2_k"] > 0.9999 and scores["r2_homeostasis"] > 0.999 and scores["adequate"]
    assert neural.exact_share(made, result) == 1
    table = pd.DataFrame(result.to_dict()["homeostasis"])
    np.testing.assert_allclose(table[["lambda", "baseline"]].T, [made.lambdas, made.baselines], rtol=0.02)
    assert table.type.tolist() == made.types.tolist()


def test_it_takes_euler_steps_where_the_data_did(tmp_path):
    made = generate("rank-50", seed=1, integrator="euler", **SMALL)
    fit(made.data, made.bare, homeostasis=True).save(tmp_path)
    result = crninfer.load(tmp_path)
    assert result.adequate and [finding.kind for finding in result.findings] == ["steps"]
    np.testing.assert_allclose(result.network.table.k, made.k, rtol=1e-3)
    np.testing.assert_allclose(result.predict(made.times)[list(made.species)], made.clean[0], atol=0.02)


def test_noisy_homeostasis_is_pooled_and_called_undetermined():
    made = generate("rank-50", noise=0.015, seed=2, **SMALL)
    result = fit(made.data, made.bare, homeostasis=True)
    assert neural.scores(made, result)["r2_homeostasis"] > 0.5
    assert result.adequate and "undetermined" in [finding.kind for finding in result.findings]


def test_a_rollout_that_fails_is_a_finding(monkeypatch, tmp_path):
    monkeypatch.setattr("crninfer.neural.graph_dynamics._MAX_EVALUATIONS", 0)
    result = fit(measured(["A -> B; 0.5", "B -> C; 0.2"]))
    result.save(tmp_path)
    assert not result.adequate and result.findings[0].kind == "rollout"
    np.testing.assert_allclose(crninfer.load(tmp_path).network.table.k, [0.5, 0.2], rtol=0.01)
    assert "blows up or stalls" in (tmp_path / "report.html").read_text()


def test_a_wrong_graph_is_called_inadequate():
    assert not fit(measured(SATURATING, noise=0.01), ["A -> C", "C -> B"]).adequate


@pytest.fixture(scope="module")
def untrained():
    """A loss, and a network with every weight away from zero."""
    network = crninfer.read_network(["2 A + B -> C; additive", "B + C -> A", "0 -> B"])
    problem = Measurements.of(crninfer.read_data(measured(SATURATING, noise=0.01))).pose(network)
    frames = Frames(WeakForm.of(problem), Inputs.of(network), Scales(5.2, 2.0, 0.1))
    rng = np.random.default_rng(1)
    start = GraphNetwork.random(3, frames.scales, rng)
    weights = flatten(start) + 0.1 * rng.normal(size=len(flatten(start)))
    return Loss.of(frames, Outputs.of(network, np.ones(3))), with_weights(start, weights)


def test_the_gradient_matches_differences_and_the_interpolant_the_network(untrained):
    loss, network = untrained
    direction, frames = 1e-5 * np.random.default_rng(2).normal(size=len(flatten(network))), loss.frames
    with double_precision():
        point = loss.at(network, np.ones(3))
        up, down = (
            loss.at(with_weights(network, flatten(network) + d), np.ones(3)) for d in (direction, -direction)
        )
        assert loss.linearise(point)[0][3:] @ direction == pytest.approx(
            (up.deviance - down.deviance) / 4, rel=1e-5
        )
        exact = network.substrate(frames.x[frames.inputs.species], frames.inputs.order[:, None])
    np.testing.assert_allclose(point.messages, exact, rtol=1e-6)


def test_divergence_is_a_failure(untrained):
    loss, network = untrained
    with double_precision(), np.errstate(all="ignore"), pytest.raises(ComputationError, match="diverged"):
        Training.start(loss, with_weights(network, np.full_like(flatten(network), np.inf)), EVERYTHING)
    with pytest.raises(ComputationError, match="rollout"):
        Dynamics(crninfer.read_network(["A -> 2 A; 50", "B -> C; 1"]), network).roll([1, 1, 1], [0, 100])


def test_data_that_cannot_train_it_are_refused():
    data = measured(SATURATING)
    with pytest.raises(InputError, match="C is not measured"):
        fit(data.drop(columns="C"), initial="C=0")
    with pytest.raises(InputError, match="too few samples"):
        fit(data[::15])


def test_without_the_extra_it_says_so_and_a_result_still_loads(saturated, tmp_path):
    saturated.save(tmp_path)
    script = f"""
import sys
sys.modules["jax"] = sys.modules["equinox"] = None
import crninfer
result = crninfer.load({str(tmp_path)!r})
for job in (result.predict, lambda: crninfer.fit(result.data, {CHAIN}, kinetics="neural")):
    try:
        job()
    except crninfer.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == 2 * "This needs the 'neural' extra: install crninfer[neural].\n", done.stderr
