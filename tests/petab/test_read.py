import re

import libsbml
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from scipy.linalg import expm

from crninfer import ComputationError, InputError, fit, read_petab
from crninfer.reporting.estimates import rows_of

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


def assert_gradient(problem, values=None, step=1e-5):
    """Along some random directions, each of which moves every estimated parameter in proportion to its size."""
    at, rng = problem.nominal | (values or {}), np.random.default_rng(0)
    gradient = problem.gradient(at)
    for _ in range(3):
        along = {key: at[key] * rng.normal() for key in gradient}
        up, down = (
            problem.log_likelihood({k: at[k] + h * x for k, x in along.items()}) for h in (step, -step)
        )
        terms = np.array([gradient[key] * x for key, x in along.items()])
        assert (up - down) / (2 * step) == pytest.approx(terms.sum(), abs=2e-4 * np.abs(terms).sum())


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


PARTS = {
    "model": "[A] = 2 | [B] = 0 | k = 9 | r = 9 | A -> B; k * A | B -> A; r * B",
    "conditions": "conditionId | c",
    "observables": "observableId,observableFormula,noiseFormula | y,B,0.1",
    "measurements": "observableId,simulationConditionId,time,measurement | y,c,1,0.9 | y,c,2,1.2",
    "parameters": "parameterId,parameterScale,lowerBound,upperBound,nominalValue,estimate"
    " | k,log10,0.01,100,0.8,1 | r,lin,0,5,0.4,1",
}
MEASURED = "observableId,simulationConditionId,time,measurement"
AFTER = f"{MEASURED},preequilibrationConditionId"


def product(t, k=0.8, r=0.4, start=0.0, total=2.0):
    """B in the model of PARTS."""
    level = total * k / (k + r)
    return level + (start - level) * np.exp(-(k + r) * np.asarray(t, float))


def more(part, text):
    return {part: f"{PARTS[part]} | {text}"}


def observable(formula, noise="0.1", **options):
    return {
        "observables": f"observableId,observableFormula,noiseFormula,{','.join(options)} | y,{formula},{noise},"
        + ",".join(options.values())
    }


@pytest.fixture
def written(tmp_path, sbml):
    """Writes and reads a problem. In a table, commas stand for tabs, `|` ends a row and `||` a file."""

    def write(level=(3, 2), edit=lambda content: content, **parts):
        parts, files = PARTS | parts, {}
        (tmp_path / "model.xml").write_text(sbml(parts.pop("model"), level=level))
        for kind, text in parts.items():
            for i, each in enumerate(text.split(" || ")):
                files.setdefault(f"{kind[:-1]}_files", []).append(name := f"{kind}{i}.tsv")
                (tmp_path / name).write_text(each.replace(" | ", "\n").replace(",", "\t").replace("‚", ","))
        content = {"format_version": 1, "parameter_file": files.pop("parameter_files")}
        content["problems"] = [files | {"sbml_files": ["model.xml"]}]
        (tmp_path / "problem.yaml").write_text(yaml.safe_dump(edit(content)))
        return read_petab(tmp_path / "problem.yaml", rtol=1e-11)

    return write


CASES = {
    "only steady states": ({"measurements": f"{MEASURED} | y,c,inf,1.3 | y,c,inf,1.4"}, [4 / 3, 4 / 3]),
    "a course and its end": (more("measurements", "y,c,inf,1.3 | y,c,0,0.1"), product([1, 2, np.inf, 0])),
    "only the start": ({"measurements": f"{MEASURED} | y,c,0,1.3"}, [0]),
    "a steady state after a rest": (
        {
            "conditions": "conditionId,A,speed | pre,,1 | c,3,4",
            "model": PARTS["model"].replace("k * A", "speed * k * A") + " | speed = 7",
            "measurements": f"{AFTER} | y,c,inf,4,pre | y,c,0.5,3,pre | y,c,inf,3,",
        },
        [*product([np.inf, 0.5], 3.2, start=4 / 3, total=13 / 3), product(np.inf, 3.2, total=3)],
    ),
    "a steady state after a late input": (
        {
            "model": PARTS["model"].replace("k * A", "piecewise(0, time < 50, k) * A"),
            **more("measurements", "y,c,inf,1.3"),
        },
        [0, 0, 4 / 3],
    ),
    "a steady state after an event": (
        more("model", "at time > 500: A = A + 1") | {"measurements": f"{MEASURED} | y,c,inf,1.3"},
        [2],
    ),
    "a total that only rate rules conserve": (
        {
            "model": "A = 2 | B = 0 | k = 1 | r = 1 | A' = r * B - k * A | B' = k * A - r * B",
            "measurements": f"{MEASURED} | y,c,inf,1.5",
        },
        [4 / 3],
    ),
    "an estimated lag": (
        {
            "model": PARTS["model"].replace("k * A", "on * k * A") + " | on = 0 | lag = 1"
            " | on := piecewise(0, time - lag < 0, 1)",
            "conditions": "conditionId,lag | c,lag_c | d,1.5",
            **more("parameters", "lag_c,log10,0.1,9,0.3,1"),
            **more("measurements", "y,d,1,0.1 | y,d,2,0.5"),
        },
        product([0.7, 1.7, 0, 0.5]),
    ),
    "an estimated dose and time": (
        more("model", "dose = 0 | due = 0 | at time >= due: A = A + dose")
        | more("parameters", "dose,lin,0,9,3,1 | due,lin,0,9,1.2,1"),
        [product(1), product(0.8, start=product(1.2), total=5)],
    ),
    "an estimated constant that an event changes": (
        more("model", "at time >= 1.5: k = 2 * k"),
        [product(1), product(0.5, 1.6, start=product(1.5))],
    ),
    "numbers as ids": (
        {"conditions": "conditionId,A | 1,2 | 02,4", "measurements": f"{AFTER} | y,02,1,2, | y,1,0,1,02"},
        [product(1, total=4), 8 / 3],
    ),
    "blank conditions": (
        {
            "conditions": "conditionId,conditionName,A,r | c,,,NaN | d,named,4,1",
            "parameters": PARTS["parameters"].rsplit(" | ", 1)[0],
            **more("measurements", "y,d,1,1"),
        },
        [*product([1, 2], r=9), product(1, r=1, total=4)],
    ),
    "the table outranks an initial assignment": (more("model", "x0: k = 5 * r"), product([1, 2])),
    "an initial assignment follows the tables": (
        more("model", "n = 1 | q = 0 | x0: q = n * k | x0: A = 2 * q")
        | {"conditions": "conditionId,n | c,3"},
        product([1, 2], total=4.8),
    ),
    "a boundary species stays after a rest": (
        {
            "model": "[X] = 9 boundary | [B] = 0 | k = 1 | r = 1 | X -> B; k * X | B -> ; r * B",
            "conditions": "conditionId,X,B | pre,2, | c,,0",
            "measurements": f"{AFTER} | y,c,1,2,pre | y,c,1,2,",
        },
        np.array([4, 18]) * (1 - np.exp(-0.4)),
    ),
    "molecules in tiny compartments": (
        {
            "model": "out: 8e-12 | cell: 6e-14 | [X] = 0 amount only boundary | [B] = 0 in cell amount only"
            " | k = 1 | r = 1 | X -> B; k * X | B -> ; r * cell * (B / cell)",
            "conditions": "conditionId,X | c,3",
        },
        6 * (1 - np.exp([-0.4, -0.8])),
    ),
    "an estimated size": (
        {
            "model": "cell: 1 | out: 2 | [A] = 4 in out amount | [B] = 0 | [X] = 6 amount boundary | k = 1 | r = 1"
            " | A -> B; out * k * A | B -> A; cell * r * B",
            "observables": "observableId,observableFormula,noiseFormula | y,B + X,0.1",
            **more("parameters", "cell,lin,1,9,3,1"),
        },
        product([1, 2], total=4) / 3 + 2,
    ),
    "overrides for each time": (
        {
            "observables": "observableId,observableFormula,noiseFormula"
            " | y,observableParameter1_y * B + observableParameter2_y,0.1",
            "measurements": f"{MEASURED},observableParameters | y,c,1,1,s;0 | y,c,2,1,2;s | y,c,2,1,s;0 | y,d,1,1,k;1",
            "conditions": "conditionId | c | d",
            **more("parameters", "s,log,0.1,9,3,1"),
        },
        product([1, 2, 2, 1]) * [3, 2, 3, 0.8] + [0, 3, 0, 1],
    ),
    "an override that a condition sets": (
        {
            **observable("observableParameter1_y * B + temperature"),
            "measurements": f"{MEASURED},observableParameters | y,c,1,1,gain | y,d,1,1,2",
            "conditions": "conditionId,gain,temperature | c,k,1 | d,7,r",
        },
        product(1) * np.array([0.8, 2]) + [1, 0.4],
    ),
    "functions of the time and of rules": (
        more("model", "T = 0 | T := A + B")
        | {
            "observables": "observableId,observableFormula,noiseFormula"
            " | y,piecewise(log(B‚ 2)‚ time < 1.5 && T > 1‚ sqrt(B) / T) + 10^-r + max(tanh(B)‚ 0.1) + r1,0.1"
        },
        [np.log2(product(1)), product(2) ** 0.5 / 2]
        + np.tanh(b := product([1, 2]))
        + 10**-0.4
        + 0.8 * (2 - b),
    ),
    "a comparison as a factor, and a root at zero": (
        observable("(time < 1.5) * B^0.5 + sign(A)") | more("measurements", "y,c,0,1"),
        [product(1) ** 0.5 + 1, 1, 1],
    ),
    "a constant": (observable("1", "k"), [1, 1]),
    "powers as Python writes them": (
        observable("B**2 - (A - 1) / 2"),
        (b := product([1, 2])) ** 2 - (1 - b) / 2,
    ),
    "a sum of many terms": (
        {
            "observables": "observableId,observableFormula,noiseFormula | y,"
            + " + ".join(f"{i} * B * p{i}" for i in range(250))
            + ",1e4",
            **more("parameters", " | ".join(f"p{i},lin,,,1,0" for i in range(250))),
        },
        31125 * product([1, 2]),
    ),
    "several files": (
        {
            "conditions": "conditionId | c || conditionId,A | d,4",
            "measurements": f"{PARTS['measurements']} || {MEASURED} | z,d,1,2, | y,c,1,0.9,",
            "observables": f"{PARTS['observables']} || observableId,observableFormula,noiseFormula | z,s * y,1",
            "parameters": f"{PARTS['parameters']} || {PARTS['parameters']} | s,lin,0,9,3,1",
        },
        [*product([1, 2]), 3 * product(1, total=4), product(1)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_simulations_match_the_closed_form(name, written):
    parts, expected = CASES[name]
    problem = written(**parts)
    np.testing.assert_allclose(problem.simulations().simulation, expected, rtol=1e-7, atol=1e-10)
    assert_gradient(problem)


def test_a_conserved_steady_state_on_a_log_scale(written):
    """Marks come and go at four sites, more readily beside other marks."""
    states, steps, matrix = range(16), [], np.zeros((16, 16))
    for x, y in ((x, x | site) for x in states for site in (1, 2, 4, 8) if not x & site):
        steps += [f"x{x} -> x{y}; {(1 + x) / 100} * k * x{x} - r * x{y}"]
        matrix[[x, y, x, y], [x, x, y, y]] += np.array([-1, 1, 0, 0]) * (1 + x) / 125 + [0, 0, 0.4, -0.4]
    problem = written(
        model=" | ".join([*(f"[x{x}] = {int(x == 0)}" for x in states), "k = 1 | r = 1", *steps]),
        observables="observableId,observableFormula,noiseFormula,observableTransformation"
        + "".join(f" | y{x},x{x},0.2,log" for x in states),
        measurements=MEASURED + "".join(f" | y{x},c,inf,0.01" for x in states),
    )
    np.testing.assert_allclose(problem.simulations().simulation, expm(500 * matrix)[:, 0], rtol=1e-6)
    assert_gradient(problem)


def test_a_logarithm_that_starts_from_zero_can_be_drawn(written, tmp_path):
    written(**observable("B", observableTransformation="log"))
    fit(tmp_path / "problem.yaml", starts=2, workers=1).save(tmp_path / "result")
    assert not re.search(r' d="[^"]*(nan|inf)', (tmp_path / "result/report.html").read_text())


def test_a_parameter_that_is_a_logarithm_is_reported_as_no_order(written, tmp_path):
    written(
        model=PARTS["model"].replace("k * A", "10^k * A"),
        parameters=PARTS["parameters"].split(" | ")[0] + " | k,lin,-3,3,0,1 | r,lin,,,0.4,0",
    )
    assert rows_of(fit(tmp_path / "problem.yaml", starts=2, workers=1))[0].rate_law == "10^k·[A]"


def test_a_model_that_never_rests_has_no_likelihood(written):
    with pytest.raises(ComputationError, match="does not come to rest"):
        written(**more("model", "-> B; 1"), **more("measurements", "y,c,inf,1")).log_likelihood()


@pytest.mark.parametrize("shape", ["normal", "laplace"])
@pytest.mark.parametrize("scale", ["lin", "log", "log10"])
def test_noise_matches_scipy(shape, scale, written):
    """One sd grows with the observable, and the other is a number or a parameter, row by row."""
    problem = written(
        observables="observableId,observableFormula,noiseFormula,observableTransformation,noiseDistribution"
        f" | y,2 * B,noiseParameter1_y + noiseParameter2_y * y,{scale},{shape} | z,B,noiseParameter1_z,{scale},{shape}"
        " | plain,B,s,,",
        measurements=f"{MEASURED},noiseParameters | y,c,1,1.5,s;0.1 | y,c,2,2.9,0.2;s"
        " | z,c,1,0.7,0.25 | z,c,1,1.1,s | z,c,2,1.5,0.5 | plain,c,2,1,",
        **more("parameters", "s,log10,0.01,9,0.3,1"),
    )
    measured, model = np.array([1.5, 2.9, 0.7, 1.1, 1.5]), product([1, 2, 1, 1, 2]) * [2, 2, 1, 1, 1]
    sd = [0.3 + 0.1 * model[0], 0.2 + 0.3 * model[1], 0.25, 0.3, 0.5]
    f, slope = {"lin": (np.array, 1), "log": (np.log, measured), "log10": (np.log10, measured * np.log(10))}[
        scale
    ]
    density = (stats.norm if shape == "normal" else stats.laplace).pdf(f(measured), f(model), sd) / slope
    expected = np.log(density).sum() + stats.norm.logpdf(1, product(2), 0.3)
    assert problem.log_likelihood() == pytest.approx(expected, abs=1e-7)
    assert_gradient(problem)


def with_prior(kind, numbers, purpose="objective", scale="log10", low=0.01):
    head = f"{PARTS['parameters'].split(' | ')[0]},{purpose}PriorType,{purpose}PriorParameters"
    return {"parameters": f"{head} | k,{scale},{low},100,0.8,1,{kind},{numbers} | r,lin,,,0.4,0"}


@pytest.mark.parametrize(
    ("kind", "scale", "density"),
    [
        ("normal", "log10", stats.norm(0.3, 0.7).logpdf),
        ("laplace", "lin", stats.laplace(0.3, 0.7).logpdf),
        ("logNormal", "log10", stats.lognorm(0.7, scale=np.exp(0.3)).logpdf),
        ("logLaplace", "lin", stats.loglaplace(1 / 0.7, scale=np.exp(0.3)).logpdf),
        ("parameterScaleNormal", "log10", lambda x: stats.norm(0.3, 0.7).logpdf(np.log10(x))),
        ("parameterScaleNormal", "lin", stats.norm(0.3, 0.7).logpdf),
        ("parameterScaleLaplace", "log", lambda x: stats.laplace(0.3, 0.7).logpdf(np.log(x))),
    ],
)
def test_priors_match_scipy_and_stay_out_of_the_likelihood(kind, scale, density, written):
    from crninfer.fitting.residuals.residual import Fit
    from crninfer.fitting.residuals.shooting import Shooting

    problem, points = written(**with_prior(kind, "0.3;0.7", scale=scale)), [0.1, 0.8, 5.0]
    shooting = Shooting(problem.posed.problem, problem.posed.noise, 1e-11)
    fits = [shooting.measure(Fit(np.empty(0, int), np.empty(0), np.array([k]))) for k in points]
    priors = [-fit.deviance / 2 - problem.log_likelihood({"k": k}) for fit, k in zip(fits, points)]
    np.testing.assert_allclose(np.diff(priors), np.diff(density(points)), rtol=1e-6)
    assert problem.log_likelihood() == pytest.approx(
        stats.norm.logpdf([0.9, 1.2], product([1, 2]), 0.1).sum()
    )


@pytest.mark.parametrize(
    ("kind", "numbers", "bounds"),
    [
        ("uniform", "-1;3", (0.01, 3)),
        ("parameterScaleUniform", "-1;3", (0.1, 100)),
        ("uniform", "", (0.01, 100)),
    ],
)
def test_a_uniform_prior_narrows_the_bounds(kind, numbers, bounds, written):
    k = written(**with_prior(kind, numbers)).posed.problem.network.declared["k"]
    assert (k.low, k.high) == pytest.approx(bounds)


@pytest.mark.parametrize(
    ("kind", "numbers", "cdf"),
    [
        ("", "", stats.loguniform(0.01, 100).cdf),
        ("uniform", "1;3", stats.uniform(1, 2).cdf),
        ("logNormal", "1;0.5", stats.lognorm(0.5, scale=np.e).cdf),
        ("parameterScaleLaplace", "1;0.5", lambda x: stats.laplace(1, 0.5).cdf(np.log10(x))),
    ],
)
def test_starts_follow_the_initialization_prior(kind, numbers, cdf, written):
    from crninfer.petab.parameters import distribution

    row = written(**with_prior(kind, numbers, "initialization")).tables.parameters.loc["k"]
    source, rng = distribution(row, "initialization"), np.random.default_rng(0)
    assert stats.kstest([source.draw(rng) for _ in range(1000)], cdf).pvalue > 1e-3


REFUSED = {
    "only format 1": {"edit": lambda content: content | {"format_version": "2.0.0"}},
    "has no 'problems'": {"edit": lambda content: {"format_version": 1}},
    "not the YAML file": {"edit": lambda content: ["a list"]},
    "exactly one SBML model": {"edit": lambda content: content | {"problems": content["problems"] * 2}},
    "extension sciml": {"edit": lambda content: content | {"extensions": {"sciml": {}}}},
    "absent.tsv": {"edit": lambda content: content | {"parameter_file": "absent.tsv"}},
    "names no parameter table": {"edit": lambda content: content | {"parameter_file": []}},
    "conditions0.tsv": {"conditions": ""},
    "condition table: every row needs an entry in the column conditionId": {"conditions": "id | c"},
    "entry in the column measurement": more("measurements", "y,c,3,"),
    "not a PEtab measurement table": {"measurements": f"{MEASURED} | y,c,1,1,5"},
    "no measurements": {"measurements": MEASURED},
    "time must be a number, not 'late'": more("measurements", "y,c,late,1"),
    "nominalValue must be a number": more("parameters", "s,lin,0,1,half,1"),
    "measurement 3 needs a time of zero or more": more("measurements", "y,c,-1,1"),
    "measurement 3 is of z": more("measurements", "z,c,1,1"),
    "no condition d": more("measurements", "y,d,1,1"),
    "no condition pre": {"measurements": f"{AFTER} | y,c,1,1,pre"},
    "parameter k is defined twice": {
        "parameters": " || ".join(PARTS["parameters"].replace("0.8", k) for k in "12")
    },
    "sets a, which no model": {"conditions": "conditionId,a | c,1"},
    "k is in both": {"conditions": "conditionId,k | c,1"},
    "k9 is not a species": {"conditions": "conditionId,A | c,k9"},
    "B is not a parameter": {"conditions": "conditionId,A | c,B"},
    "sets A to n, which it sets too": more("model", "n = 1") | {"conditions": "conditionId,A,n | c,n,2"},
    "leaves n to an initial assignment": more("model", "n = 1 | x0: n = k")
    | {"conditions": "conditionId,n | c,"},
    "sets r, which the model itself computes": more("model", "r := 2 * k"),
    "q is set from the initial value of A": more("model", "q = 1 | x0: q = A | B -> ; q * B")
    | {"conditions": "conditionId,A | c,1"},
    "coefficient of B depends on a value that a table sets": more("model", "A -> 1@n B; A | x0: n = k"),
    "q has no value": more("model", "q = NaN | B -> ; q * B"),
    "A has no initial value": {"model": PARTS["model"].replace("[A] = 2", "[A] = NaN")},
    "events with a delay": more("model", "at time > 1: A = 1; Delay=1"),
    "initialValue is false": more("model", "at A > 0: B = 1; InitialValue=false")
    | more("measurements", "y,c,inf,1"),
    "depends on the time itself": observable("B * exp(-time)") | more("measurements", "y,c,inf,1"),
    "observable y: C is not a species": observable("B + C"),
    "observable y: ": observable("B +* 2"),
    "observable y: .*circular": observable("2 * y"),
    "observable y: .*(?i:floor)": observable("floor(B)"),
    "observable y: B / 0 has no finite value": observable("B / 0"),
    r"observable y: 9\^387420489 has no finite value": observable("B", "9^9^9^9"),
    "observable y: .*number of arguments": observable("log(B‚ A‚ 2)"),
    "observable y: it uses arctan": observable("arctan(B)"),
    "observable y: .*5,000 parts": observable(" + ".join(["B"] * 30_000)),
    "no value for noiseParameter1_y": observable("B", "noiseParameter1_y"),
    "standard deviation 0": observable("B", "noiseParameter1_y")
    | {"measurements": f"{MEASURED},noiseParameters | y,c,1,1,0"},
    "no noise distribution cauchy": observable("B", noiseDistribution="cauchy"),
    "unknown transformation log2": observable("B", observableTransformation="log2"),
    "has no logarithm": observable("B", observableTransformation="log") | more("measurements", "y,c,0,0"),
    "parameter s: it needs bounds": more("parameters", "s,lin,,,1,1"),
    "parameter s: .*needs a nominalValue": more("parameters", "s,lin,,,,0"),
    "parameter s: parameterScale must be": more("parameters", "s,log2,1,2,1,1"),
    "no prior gamma": with_prior("gamma", "1;2"),
    "must be two numbers": with_prior("normal", "1", "initialization"),
    "no finite width": with_prior("normal", "1;0"),
    "no room within its bounds": with_prior("parameterScaleUniform", "2;3"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_problem_is_refused_with_its_cause(message, written):
    with pytest.raises(InputError, match=message):
        written(**REFUSED[message])
