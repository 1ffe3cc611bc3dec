import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import crninfer
from crninfer import InputError, fit

CHAIN, BARE = ["A -> B; 0.5", "B -> C; 0.3"], ["A -> B", "B -> C"]
START, T = {"A": 1, "B": 0, "C": 0}, np.linspace(0, 10, 41)


def constants(result):
    return result.network.table.k


@pytest.mark.parametrize(
    ("name", "initial", "sse", "k"),
    [
        ("pinene", "pinene=100,*=0", 19.8721, [5.93e-5, 2.96e-5, 2.05e-5, 2.75e-4, 4.0e-5]),
        ("gasoil", "gasoil=1,gasoline=0", 5.2366e-3, [11.85, 8.34, 1.00]),
        ("influenza", "S=762,I=1,R=0", 4121.94, [2.188e-3, 0.4435]),
    ],
)
def test_published_optima(shared, name, initial, sse, k):
    folder = shared / "data" / "kinetics"
    result = fit(folder / f"{name}.csv", folder / f"{name}.txt", initial, "shared")
    assert result.best.sse == pytest.approx(sse, rel=1e-4)
    np.testing.assert_allclose(constants(result), k, rtol=3e-3)


def test_published_intervals(shared):
    folder = shared / "data" / "kinetics"
    result = fit(folder / "focus_d.csv", folder / "focus_d.txt", "parent=?,m1=0", "shared")
    np.testing.assert_allclose(constants(result), [0.04792, 0.05078, 0.005261], rtol=1e-3)
    assert result.best.initial[0, 0] == pytest.approx(99.60, rel=1e-3)
    found = [(estimate.low, estimate.high) for estimate in result.best.estimates]
    np.testing.assert_allclose(found, [(0.0410, 0.0560), (0.0468, 0.0551), (0.0040, 0.0069)], rtol=0.01)


def test_gaps_replicates_and_no_first_row_match_scipy():
    t = np.array([0.4, 0.4, 1.1, 2.0, 3.7, 3.7, 6.0])
    rng = np.random.default_rng(1)
    values = np.column_stack([np.exp(-0.6 * t), 1 - np.exp(-0.6 * t)]) + 0.02 * rng.normal(size=(7, 2))
    values[[1, 4], [0, 1]] = np.nan
    result = fit(pd.DataFrame({"time": t, "A": values[:, 0], "B": values[:, 1]}), ["A -> B"], "A=?,B=0", 0.02)

    def residuals(p):
        return np.nan_to_num(
            p[1] * np.column_stack([np.exp(-p[0] * t), 1 - np.exp(-p[0] * t)]) - values
        ).ravel()

    best = least_squares(residuals, [1, 1], xtol=1e-14)
    assert [*constants(result), result.best.initial[0, 0]] == pytest.approx(best.x, rel=1e-5)
    assert result.best.sse == pytest.approx(2 * best.cost)


@pytest.mark.parametrize(
    ("noise", "made"),
    [("species", {}), ("species", {"rho": 0.7}), ("proportional", {"sd": 0.002, "share": 0.05}), (0.01, {})],
)
def test_intervals_cover_the_truth(measure, noise, made):
    covered = []
    for seed in range(60):
        data, initial = measure(CHAIN, [START] * 2, T, seed=seed, **made)
        estimates = fit(data, BARE, initial, noise, starts=1, workers=1).best.estimates
        covered += [estimate.low < k < estimate.high for estimate, k in zip(estimates, (0.5, 0.3))]
    assert 0.86 <= np.mean(covered) < 1


def test_the_noise_is_recovered(measure):
    t = np.linspace(0, 10, 201)
    data, initial = measure(CHAIN, [START] * 4, t, sd=0.02, rho=0.8)
    noise = fit(data, BARE, initial).noise
    assert noise.correlation_time == pytest.approx(-0.05 / np.log(0.8), rel=0.25)
    assert noise.sd["B"] == pytest.approx(0.02, rel=0.15)
    assert fit(data, BARE, initial, correlation="none").noise.correlation_time is None
    data, initial = measure(CHAIN, [START] * 4, t, sd=0.003, share=0.05)
    noise = fit(data, BARE, initial, "proportional").noise
    assert (noise.share["A"], noise.sd["A"]) == pytest.approx((0.05, 0.003), rel=0.15)
    assert noise.correlation_time is None


def test_sums_scaled_signals_and_fixed_constants(measure):
    data, _ = measure(CHAIN, [START], T, sd=0.002)
    seen = pd.DataFrame({"time": T, "Total": data.B + data.C, "signal": 40 * data.B})
    result = fit(seen, ["A -> B", "B -> C; 0.3 fixed"], START, observe=["Total = B + C", "signal = ? * B"])
    assert constants(result) == pytest.approx([0.5, 0.3], rel=0.01)
    assert [estimate.status for estimate in result.best.estimates] == ["estimated", "fixed"]
    assert result.best.observation[1, 1] == pytest.approx(40, rel=0.01)


def test_censored_values_and_given_sds_carry_only_their_weight():
    t = np.arange(0.0, 12)
    clean = np.exp(-0.5 * t)
    censored = pd.DataFrame({"time": t, "A": [f"{x:.6f}" if x > 0.05 else "<0.05" for x in clean]})
    assert constants(fit(censored, ["A -> 0"], "A=1")) == pytest.approx([0.5], rel=1e-4)
    outlier = pd.DataFrame({"time": t, "A": clean + 0.4 * (t == 3), "A sd": np.where(t == 3, 50, 0.01)})
    assert constants(fit(outlier, ["A -> 0"], "A=1")) == pytest.approx([0.5], rel=1e-4)


def test_what_the_data_cannot_bound_or_split_is_said(measure):
    data, initial = measure(["A <-> B; 500, 250", "B -> C; 0.3"], [START], T)
    best = fit(data, ["A <-> B", "B -> C", "B -> C", "D -> A"], START | {"D": 0}).best
    assert best.inseparable == ((0, 1), (2, 3))
    fast, _, twin, _, unseen = best.estimates
    assert fast.low > 1 and fast.high is None
    assert twin.low is None and twin.high == pytest.approx(0.3, rel=0.05)
    assert (unseen.status, unseen.low, unseen.high) == ("unbounded", None, None)


def test_a_wrong_mechanism_and_runs_that_disagree_are_flagged(measure):
    data, initial = measure(CHAIN, [START], T)
    assert fit(data, BARE, initial).adequate
    assert "does not fit" in fit(data, ["A -> B", "A -> C"], initial).problems[0]
    assert "stated standard deviation" in fit(data, BARE, initial, 0.002).problems[0]
    data, initial = measure((CHAIN, ["A -> B; 0.65", "B -> C; 0.3"]), [START] * 2, T)
    assert "disagree on their constants: that of A -> B" in fit(data, BARE, initial).problems[0]


def test_a_long_oscillating_record_needs_no_guess(measure):
    truth = ["0 -> X; 1", "2 X + Y -> 3 X; 1", "X -> Y; 3", "X -> 0; 1"]
    data, _ = measure(truth, [{"X": 1, "Y": 1}], np.linspace(0, 150, 300), sd=0.1)
    result = fit(data, [line.split(";")[0] for line in truth], starts=3)
    assert constants(result) == pytest.approx([1, 1, 3, 1], rel=0.03)


def test_a_start_that_fails_is_counted_and_workers_change_nothing(measure):
    data, initial = measure(["2 A -> 3 A; 0.05"], [{"A": 1}], T)
    one, three = (fit(data, ["2 A -> 3 A; 1e6"], initial, seed=5, workers=n) for n in (1, 3))
    assert one.to_dict() == three.to_dict()
    assert {start.status for start in one.starts} >= {"failed", "converged"}
    assert constants(one) == pytest.approx([0.05], rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reactions": ["A -> b", "b -> C"]}, "'B' matches no species.*Did you mean 'b'"),
        ({"reactions": [*BARE, "C -> D"]}, "D is not measured"),
        ({"initial": "A=100"}, "A is held at 100"),
        ({"initial": "A=1", "start_time": 1.0}, "comes before"),
        ({"initial": "Z=1"}, "not a species"),
        ({"noise": "-1"}, "noise must be"),
        ({"observe": "Tot = A + B"}, "no column 'Tot'"),
    ],
)
def test_bad_input(measure, options, message):
    with pytest.raises(InputError, match=message):
        fit(measure(CHAIN, [START], T)[0], **{"reactions": BARE} | options)


def test_additive_rates(measure):
    data, _ = measure(["A + 2 B -> C; 0.02; additive"], [{"A": 3, "B": 4, "C": 0}], T / 4)
    result = crninfer.fit(data, ["A + 2 B -> C"], kinetics="additive")
    assert constants(result) == pytest.approx([0.02], rel=0.02)


@pytest.mark.parametrize("samples", [51, 101])
def test_a_wrong_order_is_not_taken_for_correlated_noise(measure, samples):
    data, initial = measure(["2 A -> B; 1"], [{"A": 1, "B": 0}], np.linspace(0, 20, samples))
    assert not fit(data, ["2 A -> B; order A=1"], initial).adequate


def test_segments_cannot_rescue_a_wrong_mechanism(measure):
    data, initial = measure(CHAIN, [START], np.linspace(0, 10, 3000))
    result = fit(data, ["A -> B", "A -> C"], initial, starts=2)
    assert not result.adequate and result.best.segments is None


def test_a_column_that_never_moves_leaves_the_noise_alone(measure):
    data, _ = measure(CHAIN, [START], T)
    result = fit(data.assign(Z=0.0), [*BARE, "Z -> A"], "A=1,*=0")
    assert result.noise.correlation_time is None and result.conservation == ("A + B + C",)


def test_one_value_bounds_nothing():
    estimate = fit(pd.DataFrame({"time": [0, 1], "A": [1, 0.4]}), ["A -> 0"]).best.estimates[0]
    assert (estimate.reaction.k, estimate.low, estimate.high) == (pytest.approx(-np.log(0.4)), None, None)


@pytest.mark.parametrize(
    ("column", "values", "named"),
    [
        ("pH", [5, 6, 7, 8], True),
        ("pH", [5, 8, 6, 7], False),
        ("soil", ["clay", "clay", "sand", "sand"], True),
        ("soil", ["clay", "sand", "clay", "sand"], False),
    ],
)
@pytest.mark.parametrize("second", [[], ["B -> C; 0.3"]], ids=["whole run", "one constant"])
def test_runs_that_disagree_name_the_column_that_sorts_them(measure, column, values, named, second):
    truths = tuple([f"A -> B; {k}", *second] for k in (0.2, 0.22, 0.8, 0.9))
    data, initial = measure(truths, [START if second else {"A": 1, "B": 0}] * 4, T, 0.002)
    data[column] = np.repeat(values, len(T))
    (message,) = fit(data, BARE[: 1 + len(second)], initial).problems
    assert "runs disagree" in message and (f"That goes with {column}," in message) == named


def test_starts_go_on_while_only_one_has_found_the_best_optimum():
    times, lines = np.linspace(0, 10, 16), ["A -> B; rate = k * A * (1 + sin(w * time))"]
    exact = np.exp(-0.2 * (times + (1 - np.cos(2.1 * times)) / 2.1))
    frame = pd.DataFrame({"time": times, "A": exact + 0.003 * np.random.default_rng(0).normal(size=16)})
    results = [crninfer.fit(frame, lines, "A=1,B=0", seed=seed, workers=1) for seed in range(6)]
    for result in results:
        best, second, *_ = sorted(start.objective for start in result.starts if start.objective is not None)
        assert second < best + 0.5 or len(result.starts) == 96
    assert max(len(result.starts) for result in results) > 24
    assert len(crninfer.fit(frame, lines, "A=1,B=0", starts=5, workers=1).starts) == 5
