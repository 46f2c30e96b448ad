"""The prevalence and the raters, from joint draws of the items' true classes.

Each draw takes a case of the mixture, then its coefficients, then every item's class.
Given the classes, the rating model's own priors turn counts into probabilities.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from consensus.engines.chain import Chain
from consensus.engines.posterior import Posterior
from consensus.engines.settings import Settings
from consensus.models.base.assignment import Assignment, reassign
from consensus.models.base.capabilities import SupportsEM
from consensus.models.base.latent_class import Counts, LatentClass
from consensus.models.base.variables import BATCH, Point, count, select
from consensus.numerics.kernels import generator
from consensus.numerics.threads import one_thread
from consensus.recalibration.evidence import Items
from consensus.recalibration.mixture import Case, Recalibration

WORK = 2_000_000_000  # multiplications
DRAWS = 200, 1000  # the fewest and the most, unless the user says
MOST_ASKED = 4000


@one_thread()
def sample(
    recalibration: Recalibration, model: LatentClass, settings: Settings
) -> Posterior:
    """Return joint draws of the variables of a model bound to the user's ratings."""
    draws = int(np.clip(WORK // recalibration.items.given.work, *DRAWS))
    if settings.draws:
        draws = int(np.clip(settings.chains * settings.draws, DRAWS[0], MOST_ASKED))
    rng = generator(settings.seed)
    chain = Chain(model, None, 1)
    chain.reserve(draws)
    block = np.zeros((min(BATCH // model.layout.size + 1, draws), model.layout.size))
    views = model.layout.split(block)
    for number, point in enumerate(_points(recalibration, model, draws, rng)):
        row = number % len(block)
        for name, value in point.items():
            views[name][row] = value
        if row == len(block) - 1 or number == draws - 1:
            chain.record(block[: row + 1], np.zeros(row + 1), is_complete=True)
    rng.shuffle(chain.kept)  # they were made case by case
    pooled, chains = Posterior.of_chains([chain]), settings.chains
    # They are independent, and are dealt into chains only for tools that expect some.
    shape = min(chains, len(chain.kept)), max(len(chain.kept) // chains, 1)
    dealt = chain.kept[: shape[0] * shape[1]].reshape(*shape, -1)
    return replace(pooled, draws=model.layout.split(dealt))


def point(
    recalibration: Recalibration,
    model: LatentClass,
    probabilities: np.ndarray,
    *,
    use_prior: bool,
) -> Posterior:
    """Return the point estimate that suits some probabilities, by the user's item."""
    assert isinstance(model, SupportsEM)
    by_pattern = np.zeros((len(model.patterns.copies), probabilities.shape[1]))
    np.add.at(by_pattern, model.of_item, probabilities * model.ratings.counts[:, None])
    by_pattern /= np.maximum(model.patterns.copies, 1)[:, None]
    estimate = model.em_start(by_pattern, use_prior=use_prior)
    optimum = Posterior.of_optimum(model, estimate, np.empty(0))
    own = _accuracy(recalibration, model, estimate, model.expected_counts(by_pattern))
    optimum.mean["accuracy"][:] = optimum.draws["accuracy"][:] = own["accuracy"]
    return replace(optimum, statistics={})


def item_draws(
    recalibration: Recalibration, items: Items, draws: int, rng: Generator
) -> Iterator[tuple[Case, np.ndarray]]:
    """Yield some items' class probabilities under each draw, case by case."""
    cases, evidence = recalibration.cases, recalibration.evidence
    ends = np.round(draws * np.cumsum([0, *(case.weight for case in cases)]))
    for case, share in zip(cases, np.diff(ends).astype(int), strict=True):
        if case.raters != "independent":
            drawn = recalibration.draws(case, share, rng, items)
            # A loop variable would hold each large draw while the next is made.
            yield from ((case, next(drawn)) for _ in range(share))
            continue
        own = evidence.posterior.pooled()
        for number in np.linspace(0, count(own) - 1, share).astype(int):
            one = select(own, slice(number, number + 1))
            yield case, evidence.model.score(one, items.seen).estimates


def _points(
    recalibration: Recalibration, model: LatentClass, draws: int, rng: Generator
) -> Iterator[Point]:
    items, last_case = recalibration.items, None
    last: Point = {}
    patterns, assignment = items.given, Assignment.empty(items.given)
    counts = Counts(assignment.members, assignment.counts)  # `reassign` keeps them
    parts = [
        (rows, some, assignment._replace(items=assignment.items[rows]))
        for rows, some in patterns.runs()
    ]
    for case, chances in item_draws(recalibration, items, draws, rng):
        for rows, some, own in parts:
            reassign(some, some.with_gold(chances[rows].astype(float)), own, rng)
        del chances  # which may be large, before the next are made
        is_next = case is last_case
        last = model.redraw(last, counts, rng) if is_next else model.draw(counts, rng)
        last_case = case
        yield last | _accuracy(recalibration, model, last, counts)


def _accuracy(
    recalibration: Recalibration, model: LatentClass, point: Point, counts: Counts
) -> Point:
    """Return each rater's accuracy; a rule's is on the items that it answered."""
    draws = select(point | {"accuracy": np.empty(len(model.ratings.raters))}, None)
    model.complete(draws)
    [accuracy], rules = draws["accuracy"], recalibration.evidence.rules
    if len(rules):
        theirs = counts.ratings[rules]
        right = theirs.trace(axis1=1, axis2=2) + accuracy[rules]
        accuracy[rules] = right / (theirs.sum((1, 2)) + 1)
    return {"accuracy": accuracy}
