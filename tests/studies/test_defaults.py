from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import crninfer
from crninfer.studies.defaults import kinetics, laboratory, suites, trials
from crninfer.studies.defaults.summaries import SUMMARIES
from crninfer.studies.recovery.problems import Simulation


def measured(flaw):
    """Many runs of A -> B from (1, 1), over what they would be with no flaw."""
    network = crninfer.read_network(["A -> B; 1"])
    made = Simulation(network, network, np.ones((300, 2)), np.linspace(0, 1, 11))
    return [laboratory.measure(made, laboratory.sizes_of(f, 1), trials.stream(0)) for f in (flaw, "none")]


def test_each_flaw_has_its_stated_size():
    flawed, clean = measured("none")
    assert np.std(clean[:, :, 0] - np.exp(-np.linspace(0, 1, 11))) == pytest.approx(0.02, rel=0.05)
    flawed, clean = measured("weighing")
    assert np.std((flawed - clean)[:, 0, 0]) == pytest.approx(0.03, rel=0.15)
    flawed, clean = measured("speed")  # at kt = 1, A changes by 1/e of a relative change in k
    assert np.std((flawed - clean)[:, -1, 0]) == pytest.approx(0.1 / np.e, rel=0.15)
    flawed, clean = measured("delay")
    assert np.mean((clean - flawed)[:, 0, 0]) == pytest.approx(1 - (1 - np.exp(-0.15)) / 0.15, rel=0.1)
    flawed, clean = measured("aliquot")
    assert np.std(flawed.sum(axis=2) / clean.sum(axis=2)) == pytest.approx(0.05, rel=0.1)
    flawed, clean = measured("outliers")
    assert np.mean(flawed != clean) == pytest.approx(0.01, rel=0.4)
    flawed, clean = measured("baseline")
    assert np.ptp(flawed - clean, axis=(0, 1)).max() < 1e-12 < np.abs(flawed - clean).min()


@pytest.mark.parametrize("family", kinetics.FAMILIES)
def test_a_family_follows_its_written_law(family):
    system = kinetics.FAMILIES[family](trials.stream(family))
    species, setting = crninfer.read_network(system.reactions).species, system.setting(-1)
    laws = [line.split("; ")[1].removeprefix("rate = ").replace("^", "**") for line in system.reactions]
    if family == "intermediate":
        laws = [f"{laws[0]} * A * B", f"{laws[1]} * X"]
    change = np.array([[each.get(name, 0) for name in species] for each in system.changes()])

    def slope(time, x):
        names = setting | dict(zip(species, x.clip(0))) | {"time": time, "exp": np.exp}
        return np.array([eval(law, names) for law in laws]) @ change

    start = [setting.get(name, 0.0) for name in species]
    solved = solve_ivp(slope, (0, 10), start, t_eval=kinetics.TIMES, rtol=1e-9, atol=1e-11).y
    expected = solved[[species.index(name) for name in system.initial]].T
    np.testing.assert_allclose(system.curves()[-1], expected, atol=1e-4)


def test_a_wrong_network_and_a_wrong_law_are_scored_as_wrong():
    truth = crninfer.read_network(["A -> B; 1"])
    data = crninfer.simulate(truth, {"A": 1, "B": 0}, np.linspace(0, 4, 41)).to_frame()
    data[["A", "B"]] += np.random.default_rng(0).normal(0, 0.005, (41, 2))
    result = crninfer.infer(data, initial="A=1,B=0", workers=1)
    right = trials.score_network(result, truth)
    wrong = trials.score_network(result, crninfer.read_network(["2 A -> 2 B; 1"]))
    assert right["exact"] and right["covered"] and not right["invented"]
    assert not wrong["exact"] and not wrong["covered"] and wrong["invented"]
    other = replace(result.best, estimates=(replace(result.best.estimates[0], mass_action=False),))
    assert not trials.score_network(replace(result, networks=(other,)), truth)["exact"]


def test_a_failure_is_a_row_that_counts_against_the_method():
    def refuse(*arguments, **options):
        raise crninfer.ComputationError("no start could be integrated")

    cases = suites.run_cases(refuse, "small", trials.cases_in("3-4"), 0)
    row = SUMMARIES["suites"].table(cases).iloc[0]
    assert (row["cases"], row["failed"], row["exact"]) == (2, 2, 0)
