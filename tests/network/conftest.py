import libsbml
import numpy as np
import pytest

import crninfer


@pytest.fixture
def assert_same_course():
    """Checks a network against libroadrunner's solution of an SBML text."""
    roadrunner = pytest.importorskip("roadrunner")

    def check(text, network, initial=None):
        times = np.linspace(0, 2, 5)
        document = libsbml.readSBMLFromString(text)
        ids = {s.getName() or s.getId(): f"[{s.getId()}]" for s in document.getModel().getListOfSpecies()}
        runner = roadrunner.RoadRunner(text)
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-12
        runner.integrator.maximum_time_step = 0.01  # so that it misses no brief trigger
        theirs = runner.simulate(times=list(times), selections=[ids.get(n, n) for n in network.species])
        ours = crninfer.simulate(network, initial, times, rtol=1e-10, atol=1e-12).values
        np.testing.assert_allclose(ours, np.array(theirs), rtol=1e-5, atol=1e-8)
        return ours

    return check
