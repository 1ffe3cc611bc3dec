"""The default inference: search the structures, learn the noise on the way, and weigh the rivals."""

from dataclasses import replace
from typing import cast

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.conclusion import conclude
from crninfer.fitting.flaw_sizes import FlawModel, Sizes, are_unusual, flaws_differ
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.likelihood.noise_shape import differs
from crninfer.fitting.likelihood.outliers import find_outliers, outlier_score, zigzags
from crninfer.fitting.long_records import conclude_weak
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.optimisers.starts import generator
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import MISFIT, WeakForm
from crninfer.fitting.settling import settle
from crninfer.network.libraries.candidates import Candidates
from crninfer.selection.search.afresh import MOST_REBUILT, rebuild_while_unsure, restart, restart_while_useful
from crninfer.selection.search.evidence import hiding_note, refined, with_dissent
from crninfer.selection.search.excuses import rescored, with_own_errors
from crninfer.selection.search.pool import Search
from crninfer.selection.search.posterior import Rival, alternatives, inclusions, rivals_of
from crninfer.selection.search.ranking import FEATURES, final_ranking
from crninfer.selection.search.seeds import add_random, fit_in_segments, seed_pool
from crninfer.selection.search.survey import is_screened

_MOST_LISTED, _MOST_LISTED_WEAK = 200, 10
_WEAK_DOUBT = 1.5  # the weak form ignores the noise that species share, which makes its deviance too sure
_HOPELESS = 30.0  # in score; a network this far behind has lost a real reaction, and smaller ones will too
_ODD_RESTARTS = 4  # fresh searches before an odd network is believed
_WITH_SPREAD = 20  # networks whose constants' uncertainty is saved, for bands

Ranking = tuple[Outcome, list[Rival], float]
"""The models, in the order of their rivals, and the share of the probability that those hold."""


def _lacks_one(fit: Fit, whole: Fit) -> bool:
    return len(fit.rows) == len(whole.rows) - 1 and set(fit.rows.tolist()) < set(whole.rows.tolist())


def _best_explanation(search: Search, shooting: Shooting) -> tuple[Shooting, Fit]:
    """The outliers, the flaws and the network that explain the data best together.

    A network that has bought reactions to imitate an error shows too little of it, so smaller ones are tried too.
    """
    best, noise, usual = search.best[1], shooting.noise, FlawModel(shooting)
    if not noise.flaws:
        return shooting, best
    by_size = {
        len(fit.rows): fit for _, fit in reversed(search.ranked()) if 0 < len(fit.rows) < len(best.rows)
    }
    found: list[tuple[float, FlawModel, Sizes, Fit]] = []
    drops = [
        fit
        for score, fit in search.ranked()
        if score < search.best[0] + 2 * _HOPELESS and _lacks_one(fit, best)
    ]
    smaller = [*drops[:2], *(by_size[size] for size in sorted(by_size, reverse=True))]
    for fit in {id(fit): fit for fit in (best, *smaller)}.values():
        model, dropped = usual, find_outliers(noise, shooting.predicted(fit))
        if (dropped != noise.dropped).any():
            model = FlawModel(shooting.with_noise(replace(noise, dropped=dropped)))
            fit = model.shooting.refine(fit, Options(iterations=30, tolerance=0.01))
        sizes, now = model.sizes(fit), model.shooting.evaluate(fit, derivatives=False)
        data = now.deviance - shooting.problem.parameters.prior_deviance(fit.theta)
        score = outlier_score(model.shooting.noise, now.predicted) + sizes.score - data
        found.append((np.nan_to_num(score, nan=np.inf) + search.proposer.cost(fit.rows), model, sizes, fit))
        behind = found[-1][0] > min(entry[0] for entry in found) + _HOPELESS
        if (behind and len(found) > len(drops[:2])) or search.late():
            break
    _, model, sizes, fit = min(found, key=lambda entry: entry[0])
    return (
        model.applied(sizes, sizes.flaws)
        if flaws_differ(shooting.problem.flaws, sizes.flaws)
        else (model.shooting, fit)
    )


def _relearnt(search: Search, shooting: Shooting) -> tuple[Shooting, Fit] | None:
    """The errors that the best explanation so far implies, and its fit; None if the present ones can stand."""
    learnt, fit = settle(*_best_explanation(search, shooting), tolerance=1e-2, flaws_known=True)
    predicted, samples = learnt.predicted(fit), shooting.problem.samples
    errors = (predicted - samples.value) / samples.data.scale[samples.column] * (learnt.noise.counts > 0)
    rtol = 1e-5 if np.mean(errors**2) > 2e-3**2 else 1e-7  # integration error must stay well under the noise
    same = learnt.problem.flaws == shooting.problem.flaws and np.all(
        learnt.noise.dropped == shooting.noise.dropped
    )
    if same and rtol >= shooting.rtol and not differs(shooting.noise, learnt.noise, predicted):
        return None
    return replace(learnt, rtol=min(rtol, shooting.rtol)), fit


def _could_excuse(shooting: Shooting) -> bool:
    return bool(
        shooting.noise.correlated_share or shooting.noise.share or are_unusual(shooting.problem.flaws)
    )


def _patience(search: Search) -> int:
    return 4 + len(search.residual.problem.scale) // 2


def look_briefly(search: Search) -> None:
    shooting = cast(Shooting, search.residual)
    if shooting.noise.robust and (suspects := zigzags(shooting.noise)).any() and not search.pool:
        search.change_residual(
            shooting.with_noise(replace(shooting.noise, dropped=suspects | shooting.noise.dropped))
        )
    seed_pool(search, _patience(search))
    search.explore(1)


def search_networks(search: Search) -> None:
    """Go on from a brief look, learning the errors on the way, until the best network stands."""
    shooting, patience = cast(Shooting, search.residual), _patience(search)
    fit_in_segments(search)
    search.prune(patience)
    rebuild_while_unsure(search, patience)
    for attempt in range(6):
        learnt = _relearnt(search, shooting)
        if attempt == 0 and learnt and _could_excuse(learnt[0]):
            # Such errors would excuse a wrong network, so before they are believed the search tries much harder.
            add_random(search, 3 * patience)
            search.explore(patience)
            learnt = _relearnt(search, shooting)
        shooting, reference = learnt or (shooting, search.best[1])
        if learnt:
            search.change_residual(shooting, [reference])
        search.explore(patience)
        search.prune(patience)
        if learnt and attempt == 0 and any(shooting.problem.flaws):
            rebuild_while_unsure(search, patience)
        restart_while_useful(search)
        if np.array_equal(search.best[1].rows, reference.rows):
            break
    if search.is_odd and not search.restarts and len(shooting.problem.scale) <= MOST_REBUILT // 2:
        restart(search, _ODD_RESTARTS)
    _weigh_excuses(search, shooting, patience)


def _weigh_excuses(search: Search, shooting: Shooting, patience: int) -> None:
    """Go on from any network that is better under errors of its own."""
    for attempt in range(3):
        if not (excused := with_own_errors(search, shooting)):
            return
        _, model, sizes = excused[0]
        if np.array_equal(sizes.fit.rows, search.best[1].rows) or attempt == 2:
            rescored(search, shooting, excused)
            return
        shooting, fit = settle(*model.applied(sizes, sizes.flaws), tolerance=1e-2, flaws_known=True)
        search.change_residual(shooting, [fit])
        search.explore(patience)
        search.prune(patience)


def _by_shooting(search: Search, candidates: Candidates) -> Ranking:
    shooting = cast(Shooting, search.residual)
    ranker, ranked, fits = final_ranking(search, shooting, _patience(search))
    ranked = refined(ranker, ranked, search.workers) if fits else ranked
    rivals, share = rivals_of(candidates.network, with_dissent(search, ranked), _MOST_LISTED)
    start = ranker.with_noise(shooting.noise), rivals[0].fit
    outcome = conclude(
        *start, search.workers, candidates.equivalents, settled=fits, profile=not search.timed_out
    )
    models = list(outcome.networks)
    for rank, rival in enumerate(rivals[1:], start=1):
        found, report = ranker.evaluate(rival.fit), Report(ranker.problem, rival.fit)
        intervals = report.wald(Curvature.at(ranker, rival.fit.point, found))
        models.append(
            report.model(
                ranker.noise, found.predicted, intervals, candidates.equivalents, rank < _WITH_SPREAD
            )
        )
    which = "network tried so far" if search.timed_out else "candidate network"
    findings = [
        replace(each, message=f"No {which} fits the data, so the ranking is only a hint. {each.message}")
        if each.serious and each.kind == "misfit"
        else each
        for each in outcome.findings
    ]
    size, prices = len(rivals[0].fit.rows) - len(search.proposer.kept), search.proposer.rules.size_price
    note = (
        hiding_note(ranker, rivals[0].fit, prices[size + 1] - prices[size])
        if fits and not search.timed_out and not is_screened(ranker)
        else ""
    )
    return (
        replace(outcome, networks=tuple(models), findings=tuple(findings), notes=(note,) * bool(note)),
        rivals,
        share,
    )


def _by_weak_form(search: Search, weak: WeakForm, noise: Noise, candidates: Candidates) -> Ranking:
    search.change_residual(weak := search.proposer.guide(weak, generator(search.seed)))
    seed_pool(search, 2)
    weak = replace(weak.guided(search.best[1]), temperature=_WEAK_DOUBT)
    # A smooth misfit is a few errors a series, and must not buy reactions.
    if misfit := weak.dispersion > MISFIT:
        windows = len(weak.change) / len(weak.problem.data.runs)
        weak = replace(weak, temperature=_WEAK_DOUBT * weak.dispersion * max(windows / FEATURES, 1.0))
    search.change_residual(weak)
    if misfit:
        seed_pool(search, 1)
    search.explore(2, jumps=False)
    rivals, share = rivals_of(candidates.network, search.ranked(), _MOST_LISTED_WEAK)
    outcomes = [
        conclude_weak(weak, noise, rival.fit, search.workers, candidates.equivalents) for rival in rivals
    ]
    note = (
        "The search used the weak form, which takes the measured curves for the true ones, and compares only "
        "near neighbours of the best network. Its scores rank them, but are not calibrated, so no probability is given."
    )
    models = tuple(outcome.networks[0] for outcome in outcomes)
    return replace(outcomes[0], networks=models, notes=(note, *outcomes[0].notes)), rivals, share


def conclude_networks(search: Search, noise: Noise, candidates: Candidates) -> Outcome:
    """The networks with their probabilities. On the weak form, this is the whole search."""
    network, fixed = candidates.network, search.residual.problem.fixed
    if weak := isinstance(search.residual, WeakForm):
        outcome, rivals, share = _by_weak_form(search, cast(WeakForm, search.residual), noise, candidates)
    else:
        outcome, rivals, share = _by_shooting(search, candidates)
    models = tuple(
        replace(
            model,
            probability=None if weak else rival.probability,
            score=rival.score,
            alternatives=alternatives(network, rival, fixed),
        )
        for model, rival in zip(outcome.networks, rivals)
    )
    notes = [
        *outcome.notes,
        f"{'Scores' if weak else 'Probabilities'} compare the {len(search.pool):,} networks that the search fitted.",
    ]
    if share < 0.99 and not weak:
        notes.append(
            f"The {len(rivals)} networks listed hold {share:.0%} of the probability, scaled up here to 100%."
        )
    always = np.flatnonzero(fixed).tolist()
    held = [
        [network.reactions[row].equation for row in sorted([*always, *rival.fit.rows])] for rival in rivals
    ]
    reactions = None if weak else inclusions(held, [rival.probability for rival in rivals])
    return replace(
        outcome, networks=models, notes=tuple(notes), reactions=reactions, timed_out=search.timed_out
    )
