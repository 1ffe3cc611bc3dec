import numpy as np
import pytest

from crninfer import ComputationError, InputError, simulate

pytestmark = pytest.mark.parametrize("method", ["explicit", "stiff"])
TIMES = np.linspace(0, 4, 9)


def run(lines, initial, method, times=TIMES, **options):
    return simulate(lines.split("|"), initial, times, rtol=1e-10, atol=1e-12, method=method, **options)


@pytest.mark.parametrize(("sign", "after"), [(">=", TIMES >= 2), (">", TIMES > 2)])
def test_a_sample_at_the_moment_follows_the_event_if_its_condition_holds_then(sign, after, method):
    found = run(f"A -> 0; 0.5 | when time {sign} 2: A = A + 3", "A=1", method, sensitivities=True)
    dosed = 3 * after * np.exp(-0.5 * (TIMES - 2))
    np.testing.assert_allclose(found.values[:, 0], np.exp(-0.5 * TIMES) + dosed, rtol=1e-7)
    slope = -TIMES * np.exp(-0.5 * TIMES) - (TIMES - 2) * dosed
    np.testing.assert_allclose(found.sensitivities[:, 0, 0], slope, rtol=1e-6)


def test_a_refill_at_a_threshold_makes_a_sawtooth(method):
    found = run(
        "A -> 0; 1.1 | when A < 0.5: A = 1", "A=1", method, sensitivities=True, initial_sensitivities=True
    )
    exact = np.exp(-(1.1 * TIMES % np.log(2)))
    np.testing.assert_allclose(found.values[:, 0], exact, rtol=1e-6)
    np.testing.assert_allclose(found.sensitivities[:, 0, 0], -TIMES * exact, rtol=1e-6)
    np.testing.assert_allclose(found.initial_sensitivities[:, 0, 0], exact, rtol=1e-6)


def test_a_condition_that_holds_at_the_start_counts_unless_it_must_become_true(method):
    assert run("A -> 0; 1 | when A > 0.5: A = 7", "A=1", method).values[0, 0] == 7
    assert run("A -> 0; 1 | when A > 0.5 becomes true: A = 7", "A=1", method).values[0, 0] == 1


def test_events_of_one_moment_read_the_values_before_it_and_may_set_off_others(method):
    lines = "A -> B; 0 | when time >= 1: A = B | when time >= 1: B = A | when A > B: C = A - B"
    assert run(lines, "A=1, B=5, C=0", method).values[-1].tolist() == [5, 1, 4]


def test_times_count_from_the_clock_and_not_from_the_start(method):
    found = run("0 -> A; rate = if(time > 3, 2, 0)", "A=0", method, [3, 4], start_time=1)
    np.testing.assert_allclose(found.values[:, 0], [0, 2], atol=1e-9)


@pytest.mark.parametrize(
    ("condition", "total"),
    [
        ("min(time > 2.2, time < 2.201)", 0.001),
        ("abs(time - 2.2) < 0.001", 0.002),
        ("(time - 2.2)^2 < 1e-6", 0.002),
        ("sin(314.1592653589793 * time) > 0.5", 4 / 3),
    ],
)
def test_no_brief_input_is_stepped_over(condition, total, method):
    assert run(f"0 -> A; rate = {condition}", "A=0", method, [4]).values[0, 0] == pytest.approx(
        total, rel=1e-6
    )


MODELS = {
    "time event": "when time >= 1.3: A = A * B + time, B = B / 2",
    "time that is a state": "when time >= C: A = A + B, C = C + 1.13",
    "state event": "when A < 0.6: A = A + B^2, C = time",
    "moving threshold": "when B > 1.2 - 0.1 * time: B = A * C",
    "cascade": "when A < 0.6: C = 3 * B | when C > 1.5: B = B * C",
    "switch in time": "B -> 0; rate = 0.8 * if(time < C, 0.1, B)",
    "switch on a state": "B -> C; rate = 0.8 * if(A < B, 1, 0.2) * B",
    "nested switches": "0 -> C; rate = 0.8 * (if(time < 1.2, A, B) > 0.65)",
    "event with a dose": "when A < 0.6: B = B * A",
}


@pytest.mark.parametrize("name", MODELS)
def test_sensitivities_cross_every_breakpoint(name, method):
    dose = {"additions": [{"time": 2.2, "A": 0.9}]} if "dose" in name else {}

    def solved(k, *start, **options):
        lines = f"A -> B; {k} | C -> 0; 0 | {MODELS[name]}"
        return run(lines, dict(zip("ABC", start)), method, **dose, **options)

    point = np.array([0.7, 1.0, 0.4, 0.9])
    found = solved(*point, sensitivities=True, initial_sensitivities=True)
    slopes = [
        (solved(*point + step).values - solved(*point - step).values) / 2e-5 for step in 1e-5 * np.eye(4)
    ]
    ours = np.dstack([found.sensitivities[:, :, :1], found.initial_sensitivities])
    np.testing.assert_allclose(ours, np.dstack(slopes), rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize(
    "lines", ["A -> 0; 1 | when A < 0.5: A = 2 | when A > 1.5: A = 0", "0 -> A; rate = if(A > 1.5, -1, 1)"]
)
def test_switching_without_end_is_an_error(lines, method):
    with pytest.raises(ComputationError, match="stopped at time 0.[56]"):
        run(lines, "A=1", method, max_steps=2000)


def test_amounts_may_be_negative_only_where_that_is_said(method):
    found = run("A -> 0; 2; order A=0 | amounts may be negative", "A=-1", method)
    np.testing.assert_allclose(found.values[:, 0], -1 - 2 * TIMES)
    with pytest.raises(InputError, match="zero or more"):
        run("A -> 0; 2", "A=-1", method)
