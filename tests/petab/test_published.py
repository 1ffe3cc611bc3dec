"""PEtab's own test suite, and problems from its benchmark collection."""

import libsbml
import numpy as np
import pandas as pd
import pytest
import yaml

from crninfer import read_petab

from .problems import assert_gradient

pytest.importorskip("petab")

# ln L at the nominal values: the first six from AMICI 1.0.1, and the rest from the collection's simulated values.
COLLECTION = {
    "Boehm": -138.2220,
    "Bruno": 46.6882,
    "Elowitz": 63.2028,
    "Brannmark": -141.8891,
    "Fujita": 53.0838,
    "Zheng": 278.3335,
    "Crauste": -190.964,
    "Bachmann": 418.4057,
    "Laske": -315.906,
}


@pytest.mark.parametrize("case", [f"{number:04}" for number in range(1, 21)])
def test_the_suite(case, shared):
    folder = shared / "data/petab/suite" / case
    problem = read_petab(folder / f"_{case}.yaml", rtol=1e-10)
    solution = yaml.safe_load((folder / f"_{case}_solution.yaml").read_text())
    assert problem.log_likelihood() == pytest.approx(solution["llh"], abs=solution["tol_llh"])
    expected = pd.read_csv(folder / "_simulations.tsv", sep="\t").simulation
    np.testing.assert_allclose(problem.simulations().simulation, expected, atol=solution["tol_simulations"])
    assert_gradient(problem)


@pytest.mark.parametrize("name", [*COLLECTION, "Liu"])
def test_the_collection(name, shared):
    problem = read_petab(shared / "data/petab/problems" / name / "problem.yaml", rtol=1e-11)
    if name in COLLECTION:
        assert problem.log_likelihood() == pytest.approx(COLLECTION[name], abs=0.01)
    step = 1e-8 if name == "Crauste" else 1e-5  # whose pathogen explodes 1e-5 away from the optimum
    assert_gradient(problem, {key: 1.01 * problem.nominal[key] for key in problem.estimated}, step)


def test_liu_follows_roadrunner(shared):
    roadrunner = pytest.importorskip("roadrunner")
    folder = shared / "data/petab/problems/Liu"
    problem = read_petab(folder / "problem.yaml", rtol=1e-10)
    for condition, rows in problem.simulations().groupby("simulationConditionId"):
        document = libsbml.readSBMLFromFile(str(folder / "model.xml"))
        for key, value in (problem.nominal | {"u_2": {"vvDD": 1e9, "ctrl": 0.0}[condition]}).items():
            if parameter := document.getModel().getParameter(key):
                parameter.setValue(value), document.getModel().removeInitialAssignment(key)
        runner, times = roadrunner.RoadRunner(libsbml.writeSBMLToString(document)), np.unique(rows.time)
        runner.integrator.relative_tolerance = 1e-10
        cells = runner.simulate(times=list(times), selections=["U", *(f"I_{i}" for i in range(1, 6))])
        np.testing.assert_allclose(rows.simulation, np.interp(rows.time, times, np.sum(cells, 1)), rtol=1e-6)
