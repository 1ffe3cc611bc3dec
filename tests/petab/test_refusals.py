"""A faulty PEtab problem is refused with its cause."""

import pytest

from crninfer import InputError

from .problems import AFTER, MEASURED, PARTS, more, observable, with_prior

pytest.importorskip("petab")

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
