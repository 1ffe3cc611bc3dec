import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import laplace, lognorm, norm

import crninfer
from crninfer.reporting.summary import summary_of

EXAMPLE = Path(__file__).parents[2] / "examples/petab"
NAMES = ["k_basal", "k_on", "k_off", "scale", "sd_phospho"]


def exact(values, table):
    basal, on, off, scale, _ = values
    gain = basal + on * table["simulationConditionId"].map({"low": 0.3, "high": 2.0})
    rest, end = basal / (basal + off), gain / (gain + off)
    return scale * (end + (rest - end) * np.exp(-(gain + off) * table["time"]))


def by_scipy(folder, noise=norm, prior=lambda values: 0.0):
    table = pd.read_csv(folder / "measurements.tsv", sep="\t")

    def cost(logs):
        values = np.exp(logs)
        return -noise.logpdf(table["measurement"], exact(values, table), values[-1]).sum() - prior(values)

    found = np.log([0.02, 0.3, 0.15, 40, 0.5])
    for _ in range(3):
        found = minimize(cost, found, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9}).x
    return dict(zip(NAMES, np.exp(found)))


def edited(folder, file, **columns):
    copy = shutil.copytree(EXAMPLE, folder / "problem")
    pd.read_csv(copy / file, sep="\t").assign(**columns).to_csv(copy / file, sep="\t", index=False)
    return copy


def estimates(result):
    return {p.name: p.value for p in result.best.parameters}


@pytest.fixture(scope="module")
def result():
    return crninfer.fit(EXAMPLE / "problem.yaml", starts=6, workers=1)


def test_the_optimum_is_that_of_the_exact_solution_and_its_intervals_hold_the_truth(result):
    problem = crninfer.read_petab(EXAMPLE / "problem.yaml")
    assert estimates(result) == pytest.approx(by_scipy(EXAMPLE), rel=1e-3)
    assert result.best.log_likelihood == pytest.approx(problem.log_likelihood(estimates(result)), abs=1e-5)
    assert all(p.low < problem.nominal[p.name] < p.high for p in result.best.parameters)
    assert result.adequate and len(result.starts) == 6


def test_the_summary_gives_the_likelihood_and_the_starts_that_reached_it(result):
    assert (
        f"log-likelihood is {result.best.log_likelihood:.2f}. 6 of 6 starts" in summary_of(result).details[-1]
    )


def test_a_saved_result_predicts_from_rest_and_its_table_is_a_parameter_table(result, tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "problem")
    result.save(tmp_path / "out")
    loaded, table = (
        crninfer.load(tmp_path / "out"),
        pd.DataFrame({"simulationConditionId": "high", "time": [0, 1, 4]}),
    )
    found = loaded.predict(table["time"], run="high", measured=True, bands=True)
    np.testing.assert_allclose(
        found["phospho"], exact([estimates(result)[n] for n in NAMES], table), rtol=1e-5
    )
    assert (
        0.2 < found["phospho_high"][0] - found["phospho"][0] < 1
    )  # two samples of sd 0.5, and their neighbours
    assert (
        "starts came within" in (tmp_path / "out/report.html").read_text()
        and (tmp_path / "out/waterfall.svg").exists()
    )
    shutil.copy(tmp_path / "out/fitted_parameters.tsv", copy / "parameters.tsv")
    assert crninfer.read_petab(copy / "problem.yaml").log_likelihood() == pytest.approx(
        result.best.log_likelihood, abs=1e-5
    )


def test_nominal_values_are_no_guesses(result, tmp_path):
    folder = edited(tmp_path, "parameters.tsv", nominalValue=np.nan)
    assert estimates(crninfer.fit(folder / "problem.yaml", starts=6, workers=2)) == estimates(result)


def test_laplace_noise(tmp_path):
    folder = edited(tmp_path, "observables.tsv", noiseDistribution="laplace")
    problem, found = (
        crninfer.read_petab(folder / "problem.yaml"),
        crninfer.fit(folder / "problem.yaml", starts=4, workers=1),
    )
    assert found.best.log_likelihood > problem.log_likelihood(by_scipy(folder, laplace)) - 0.02


def test_priors_move_the_optimum_as_they_should(tmp_path):
    kinds, widths = (
        ["logNormal", "parameterScaleNormal", "laplace", None, None],
        ["-3;0.2", "-0.4;0.02", "0.2;0.02", None, None],
    )
    folder = edited(tmp_path, "parameters.tsv", objectivePriorType=kinds, objectivePriorParameters=widths)

    def prior(x):
        return (
            lognorm.logpdf(x[0], 0.2, scale=np.exp(-3))
            + norm.logpdf(np.log10(x[1]), -0.4, 0.02)
            + laplace.logpdf(x[2], 0.2, 0.02)
        )

    found = crninfer.fit(folder / "problem.yaml", starts=4, workers=1)
    assert estimates(found) == pytest.approx(by_scipy(folder, prior=prior), rel=3e-3)


@pytest.mark.parametrize(
    "option", [{"noise": "shared"}, {"initial": "R=1"}, {"reactions": ["A -> B"]}, {"exact_initial": True}]
)
def test_an_option_that_the_problem_settles_is_refused(option):
    with pytest.raises(crninfer.InputError, match=f"drop '{next(iter(option))}'"):
        crninfer.fit(EXAMPLE / "problem.yaml", **option)


def test_ends_that_lack_a_part_or_belong_elsewhere_are_refused(tmp_path):
    heading = "start,status,iterations,objective,k_basal,k_on,k_off,scale,sd_phospho\n"
    for text, message in [
        (heading + "1,converged,3,9,1,1,1,1,1\n", "lack a part"),
        ("a,b\n1,2\n", "not those of"),
    ]:
        (tmp_path / "ends.csv").write_text(text)
        with pytest.raises(crninfer.InputError, match=message):
            crninfer.fit(EXAMPLE / "problem.yaml", ends=[tmp_path / "ends.csv"])


@pytest.mark.parametrize(("name", "best"), [("Boehm", -138.2220), ("Bruno", 46.6882)])
def test_published_optima_are_found_without_guesses(shared, name, best):
    found = crninfer.fit(shared / "data/petab/problems" / name / "problem.yaml", starts=16, workers=1)
    assert found.best.log_likelihood == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(("a_round", "made"), [(1, 2), (4, 4)])
def test_default_starts_go_on_until_two_agree(monkeypatch, a_round, made):
    monkeypatch.setattr("crninfer.petab.fit.DEFAULT_STARTS", a_round)
    result = crninfer.fit(EXAMPLE / "problem.yaml", workers=1)
    assert len(result.starts) == made and not any(each.kind == "starts" for each in result.findings)


def test_an_interval_that_reaches_a_bound_names_it(tmp_path):
    table = pd.read_csv(EXAMPLE / "parameters.tsv", sep="\t")
    tight = table.upperBound.where(
        table.parameterId != "k_off", bound := round(by_scipy(EXAMPLE)["k_off"], 2)
    )
    folder = edited(
        tmp_path, "parameters.tsv", upperBound=tight, nominalValue=table.nominalValue.clip(upper=tight)
    )
    crninfer.fit(folder / "problem.yaml", starts=4, workers=1).save(tmp_path / "out")
    text = (tmp_path / "out/report.html").read_text()
    assert f"up to its bound of {bound}" in text and "no upper limit" not in text
