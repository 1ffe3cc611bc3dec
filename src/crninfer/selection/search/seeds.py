"""Where a search begins: sparse fits of the weak form, or random networks."""

import numpy as np

from crninfer.fitting.long_records import segments_of, shoot
from crninfer.fitting.mechanism import descend, is_poor
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, random_start
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.parallel import Workers
from crninfer.selection.search.pool import NEIGHBOURS, RANDOM_SEEDS, REFIT, SEEDS, Search
from crninfer.selection.search.proposals import Proposal


def seed_pool(search: Search, count: int) -> None:
    """Start from sparse fits of the weak form, or from random networks where species are unmeasured."""
    problem, proposer = search.residual.problem, search.proposer
    guess = problem.parameters.guess
    search.refit([(-np.inf, proposer.start(np.zeros(len(problem.network)), guess))])
    weak = search.residual if isinstance(search.residual, WeakForm) else WeakForm.of(problem)
    if weak is not None:
        q = (
            weak if weak is search.residual else proposer.guide(weak, generator(search.seed, SEEDS))
        ).quadratic

        def seed(i: int) -> Proposal | None:
            return (
                None
                if i and search.late()
                else proposer.jump(q, guess, generator(search.seed, SEEDS, i), min(i / 2, 1))
            )

        found = sorted(
            filter(None, search.workers.map(seed, range(2 if search.is_dear else count), "Finding starts")),
            key=lambda entry: entry[0],
        )
        search.arrivals.update(fit.rows.tobytes() for _, fit in found)
        search.seeds = list({fit.rows.tobytes(): fit for _, fit in found}.values())
        search.admit(search.residual.refine(search.seeds[0], REFIT))  # whatever the time
        search.refit((-np.inf, fit) for fit in search.seeds[1:])
    elif search.pool:  # what one reaction would explain, routed through each unmeasured species
        score, empty = search.best
        singles = proposer.near(search.model_near(empty), empty, score, NEIGHBOURS)
        search.refit(detour for _, single in singles for detour in proposer.detours(single))
    if weak is None or len(proposer.kept):
        add_random(search, 6 * count if weak is None else 1)


def add_random(search: Search, count: int) -> None:
    shooting, problem = search.residual, search.residual.problem
    if not isinstance(shooting, Shooting):
        return
    others = np.arange(search.proposer.rules.n_kept, len(problem.network))
    first, search.drawn = search.drawn, search.drawn + count

    def run(i: int) -> Fit | None:
        rng = generator(search.seed, RANDOM_SEEDS, i)
        extra = rng.permutation(others)[: 0 if i == 0 else rng.integers(2, 2 * len(problem.scale) + 2)]
        start = random_start(problem, np.union1d(search.proposer.kept, extra), rng)
        return None if search.late() else descend(shooting, start, patience=12)

    for fit in filter(None, search.workers.map(run, range(first, first + count), "Finding starts")):
        search.admit(fit)


def fit_in_segments(search: Search) -> None:
    """On a long oscillating record a good seed drifts out of phase, so fit the seeds in segments first."""
    shooting = search.residual
    if isinstance(shooting, Shooting) and search.seeds and is_poor(shooting, search.best[1]):
        segments = segments_of(shooting.problem, shooting.noise, Workers())

        def run(seed: Fit) -> Fit | None:
            return (
                None
                if search.late()
                else descend(shooting, shoot(segments, seed, LogPrior.flat(len(seed.k)), 6).fit)
            )

        for fit in filter(
            None, search.workers.map(run, [seed for seed in search.seeds[:3] if len(seed.rows)])
        ):
            search.admit(fit)
