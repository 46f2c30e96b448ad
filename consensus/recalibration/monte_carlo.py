"""How much of what a recalibrated fit reports is the luck of its sampler.

The fit is recalibrated again without each half of each chain in turn: a jackknife. How
far that moves the results is set against the uncertainty that is reported. That is
split R-hat, with the reported variance as that within chains, and ESS by batch means.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from consensus.diagnostics.sampler import Mixing
from consensus.engines.posterior import Posterior
from consensus.models.base.latent_class import COMMONEST
from consensus.models.base.likelihood import count_ratings
from consensus.models.base.model import BUSIEST
from consensus.models.base.variables import Point, select
from consensus.numerics.categorical import normalised, softmax
from consensus.numerics.kernels import generator
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns
from consensus.recalibration import joint
from consensus.recalibration.centre import Centre, expected_prevalence
from consensus.recalibration.dependence import MOST_TRUST, above_chance
from consensus.recalibration.evidence import Evidence, Items
from consensus.recalibration.mixture import Case, Recalibration, prior_scores

MOST_PROBABILITIES = 50_000  # beyond which a sample of the items is followed
DRAWS = 48  # for the reported variances
LEAST_DOUBT = 0.02  # about an item's class: nobody minds whether it is 0.1% or 0.2%


def mixing(recalibration: Recalibration, halves: Sequence[Point]) -> Mixing:
    """Judge the rating model's sampler, given the means of its half-chains.

    R-hat is of every prevalence, the busiest raters' accuracy and each item's class.
    ESS is of the largest prevalences, those accuracies, and the average item.
    """
    items = _followed(recalibration)
    by_half = _without_each(recalibration, items, halves)
    centre = by_half.mean(0)
    for chances in by_half:
        chances += len(halves) * (centre - chances)  # Tukey's pseudo-values
    doubt = 1 - np.square(centre).sum(1) + LEAST_DOUBT
    squares = sum(np.square(chances - centre).sum(1) for chances in by_half)
    of_items = squares / (len(halves) - 1) / doubt

    patterns = _busiest_apart(
        items.given, recalibration.evidence.ratings.busiest(BUSIEST)
    )
    drawn = (
        patterns.with_gold(chances)
        for _, chances in joint.item_draws(recalibration, items, DRAWS, generator(0))
    )
    shares, totals = _shares(patterns, centre)
    between, shared = (
        np.var([_shares(patterns, chances)[0] for chances in some], 0, ddof=1)
        for some in (by_half, drawn)
    )
    # Even if every class were known, there would be only so many items.
    ratios = between / (shared + (shares * (1 - shares) + 1 / totals) / totals)
    of_classes, of_raters = np.split(ratios, [-patterns.shape[1]])

    largest = np.argsort(-(shares * totals)[: len(of_classes)])[:COMMONEST]
    typical = np.average(of_items, weights=patterns.copies)
    worst = max(of_classes[largest].max(), of_raters.max(), typical, 1e-6)
    named = {"prevalence": of_classes, "accuracy": of_raters, "probabilities": of_items}
    split = {name: np.sqrt(1 + ratio) for name, ratio in named.items()}
    effective = len(halves) / worst
    return Mixing(split, np.sqrt(1 + worst), effective, effective, effective**-0.5)


def _all_but_each(halves: Sequence[Point]) -> Iterator[Point]:
    """Yield the mean of all the halves but one, for each."""
    total = {name: sum(half[name] for half in halves) for name in halves[0]}
    for half in halves:
        yield {name: (total[name] - half[name]) / (len(halves) - 1) for name in total}


def _followed(recalibration: Recalibration) -> Items:
    """Return the gold items, and enough of the others to stand for them all."""
    items = recalibration.items
    size, is_gold = len(items.pattern), items.given.gold != UNKNOWN
    # A sample has noise that all the items would average out, so it grows with them.
    stride = int(np.ceil(np.sqrt(size * items.given.shape[2] / MOST_PROBABILITIES)))
    if stride == 1:
        return items
    some = items.take(np.flatnonzero(is_gold | (np.arange(size) % stride == 0)))
    copies = some.given.copies * np.where(some.given.gold != UNKNOWN, 1, stride)
    seen, given = (p._replace(copies=copies) for p in (some.seen, some.given))
    return replace(some, seen=seen, given=given)


def _without_each(
    recalibration: Recalibration, items: Items, halves: Sequence[Point]
) -> np.ndarray:
    """Return the probabilities with each half left out, by (half, item, class)."""
    whole, before = recalibration.evidence, recalibration.independence
    cases = [c for c in recalibration.cases if c.raters != "independent"]
    weight = recalibration.chance(raters="independent")
    shape = len(halves), *items.terms.features.shape[:2]
    result, every = np.zeros(shape), np.empty((len(cases), *shape))
    for half, mean in enumerate(_all_but_each(halves)):
        fit = whole.given(Posterior(mean, None, {}))
        if cases:
            every[:, half] = _scores(recalibration, items, cases, fit)
        if weight:
            # Near chance, the raters' skill decides how far independence is believed.
            after = min(before * above_chance(fit) / above_chance(whole), MOST_TRUST)
            own = whole.model.score(select(mean, None), items.seen).estimates
            result[half] = weight * np.exp(logit(after) - logit(before)) * own
    is_gold = items.given.gold != UNKNOWN
    for case, scores in zip(cases, every, strict=True):
        if is_gold.any():
            versions = np.moveaxis(scores, 0, 2)
            steps = recalibration.correction(case, versions[is_gold])
            versions += recalibration.terms(items)[1].scores(steps)
        result += case.weight * softmax(scores)
    for chances in result:
        chances[:] = items.given.with_gold(normalised(chances + 1e-12))
    return result


def _scores(
    recalibration: Recalibration, items: Items, cases: list[Case], evidence: Evidence
) -> np.ndarray:
    """Score by (case, item, class), had the rating model given other evidence."""
    whole, prior = recalibration.evidence, recalibration.prior
    items = evidence.rescored(items)
    change = expected_prevalence(evidence, prior) / expected_prevalence(whole, prior)
    wanted = normalised(recalibration.centre.prevalence * change)
    log_prevalence, terms = Centre.of(evidence, items, prior, wanted).terms(items)
    means = np.transpose([c.coefficients.mean[: terms.layout.size] for c in cases])
    return prior_scores(log_prevalence, terms) + np.moveaxis(terms.scores(means), 2, 0)


def _busiest_apart(patterns: Patterns, busiest: np.ndarray) -> Patterns:
    """Return the patterns with all other raters as one."""
    groups, raters, classes, categories = patterns.shape
    seat = np.full(raters, len(busiest))
    seat[busiest] = np.arange(len(busiest))
    rater, rating = np.divmod(patterns.cell, categories)
    return patterns._replace(
        cell=(seat[rater] * categories + rating).astype(np.uint32),
        shape=(groups, int(seat.max()) + 1, classes, categories),
    )


def _shares(patterns: Patterns, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the prevalences and then the accuracies, and what each is a share of."""
    members, counts = count_ratings(patterns, chances)
    parts = np.append(members, counts.trace(axis1=1, axis2=2))
    totals = np.append(members.sum(1).repeat(members.shape[1]), counts.sum((1, 2)))
    return parts / totals.clip(1), totals.clip(1)
