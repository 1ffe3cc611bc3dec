import importlib.util
import os
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import crninfer

pytest.register_assert_rewrite("tests.data.curves", "tests.petab.problems", "tests.reporting.shown")
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and benchmarks that sits beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail("../shared/data is missing")
        pytest.skip("the public data in ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def measure():
    """Simulates runs of a network with noise; returns the data and the table of initial values."""

    def simulate_runs(reactions, starts, times, sd=0.01, columns=None, seed=0, rho=0.0, share=0.0):
        rng, frames = np.random.default_rng(seed), []
        for i, start in enumerate(starts):
            network = reactions[i] if isinstance(reactions, tuple) else reactions
            frame = crninfer.simulate(network, start, times).to_frame()
            names = list(columns or frame.columns[1:])
            errors = rng.normal(size=(len(times), len(names)))
            for row in range(1, len(errors)):
                errors[row] = rho * errors[row - 1] + np.sqrt(1 - rho**2) * errors[row]
            values = frame[names] + np.hypot(sd, share * frame[names]) * errors
            frames.append(values.assign(time=times, experiment=f"r{i}"))
        labels = [f"r{i}" for i in range(len(starts))]
        return pd.concat(frames, ignore_index=True), pd.DataFrame(starts).assign(experiment=labels)

    return simulate_runs


@pytest.fixture(scope="session")
def recovery(shared):
    """The shared benchmark of network recovery, as a module."""
    spec = importlib.util.spec_from_file_location("recovery", shared / "bench" / "recovery.py")
    module = sys.modules["recovery"] = importlib.util.module_from_spec(spec)
    with mock.patch.object(sys, "dont_write_bytecode", True):
        spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def sbml():
    """Builds SBML with libSBML from lines, which `|` may also separate, in SBML's own infix formulas.

    cell: 2                  a compartment; the first is the default, and without any there is one of size 1
    [A] = 1 in cell          a species; `amount` gives its start so, and `only`, `boundary`, `constant` are its flags
    k = 1                    a parameter
    2 A -> B; law            a reaction; a coefficient `2@n` has the id n
    x := f,  x' = f,  x0: x = f,  def f = lambda(...)        rules, an initial assignment, a function
    at trigger: x = f & y = g; Option=value                  an event, with options of its own or of its trigger
    """
    import libsbml

    math = libsbml.parseL3Formula

    def made(element, **attributes):
        for key, value in attributes.items():
            getattr(element, f"set{key}")(value)
        return element

    def reaction(model, left, right, law):
        new = made(model.createReaction(), Id=f"r{model.getNumReactions()}", Reversible=True, Fast=False)
        for create, terms in [(new.createReactant, left), (new.createProduct, right)]:
            for count, key, name in re.findall(r"(?:([\d.]+)(?:@(\w+))? )?([A-Za-z]\w*)", terms):
                made(create(), Species=name, Stoichiometry=float(count or 1), Constant=True, Id=key)
        new.createKineticLaw().setMath(math(law))

    def event(model, condition, changes, options):
        new = made(model.createEvent(), Id=f"e{model.getNumEvents()}", UseValuesFromTriggerTime=True)
        trigger = made(new.createTrigger(), Math=math(condition), InitialValue=True, Persistent=True)
        for name, formula in (change.split(" = ") for change in changes.split(" & ")):
            made(new.createEventAssignment(), Variable=name, Math=math(formula))
        for key, value in re.findall(r"(\w+)=(\w+)", options or ""):
            if key in ("Delay", "Priority"):
                getattr(new, f"create{key}")().setMath(math(value))
            else:
                made(trigger if hasattr(trigger, f"set{key}") else new, **{key: value == "true"})

    def species(model, name, value, words):
        place = re.search(r"in (\w+)", words)
        new = made(
            model.createSpecies(), Id=name, Compartment=place[1] if place else model.getCompartment(0).id
        )
        made(new, HasOnlySubstanceUnits="only" in words, BoundaryCondition="boundary" in words)
        made(new, Constant="constant" in words)
        (new.setInitialAmount if "amount" in words else new.setInitialConcentration)(float(value))

    def valued(create, attribute, **more):
        return lambda m, key, x: made(getattr(m, create)(), Id=key, **{attribute: float(x)}, **more)

    def defined(create, attribute):
        return lambda m, key, formula: made(getattr(m, create)(), **{attribute: key}, Math=math(formula))

    readers = {
        r"x0: (\w+) = (.*)": defined("createInitialAssignment", "Symbol"),
        r"def (\w+) = (.*)": defined("createFunctionDefinition", "Id"),
        r"(\w+) := (.*)": defined("createAssignmentRule", "Variable"),
        r"(\w+)' = (.*)": defined("createRateRule", "Variable"),
        r"(\w+): (\S+)": valued("createCompartment", "Size", Constant=True, SpatialDimensions=3),
        r"(\w+) = (\S+)": valued("createParameter", "Value", Constant=False),
        r"\[(\w+)\] = (\S+)(.*)": species,
        r"at (.*?): (.*?)(;.*)?": event,
        r"(.*)->(.*?); (.*)": reaction,
    }

    def build(text, *changes, level=(3, 2)):
        document = libsbml.SBMLDocument(*level)
        model, lines = document.createModel(), [x.strip() for x in re.split(r"\n| \| ", text.strip())]
        for line in lines if re.fullmatch(r"\w+: \S+", lines[0]) else ["cell: 1", *lines]:
            read, match = next((f, m) for pattern, f in readers.items() if (m := re.fullmatch(pattern, line)))
            read(model, *match.groups())
        for change in changes:
            change(model)
        return libsbml.writeSBMLToString(document)

    return build
