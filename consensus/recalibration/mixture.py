"""The recalibration model: a mixture over how the ratings relate to the truth.

The raters are *independent*, and the rating model is right as it stands; or *typical*,
and their evidence counts about as it has elsewhere; or *atypical*, and it may count for
anything. Gold updates each case and its probability. docs/probabilities.md has the
formula, and stan/recalibration.stan the same model in Stan.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from consensus.models.base.variables import BATCH, runs
from consensus.numerics.categorical import normalised, softmax
from consensus.numerics.kernels import generator
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns
from consensus.recalibration import selection
from consensus.recalibration.centre import Centre, expected_prevalence
from consensus.recalibration.evidence import Evidence, Items, design_effect
from consensus.recalibration.prior import Prior
from consensus.recalibration.regression import Normal, Terms, antithetic_mean, laplace

NEGLIGIBLE = 1e-4  # of probability
WORK = 20_000_000  # numbers to spend on averaging over the coefficients
PAIRS = 16, 256  # the fewest and most pairs of draws for that
OWN_DRAWS = 400  # of the rating model, for its own probabilities of gold items
TRIAL_ITEMS, TRIAL_PAIRS = 2000, 16
FOLDS = 5


class Case(NamedTuple):
    """A component of the mixture; `selected` is whether gold is no fair sample."""

    raters: str
    selected: bool
    weight: float
    coefficients: Normal


class Gold(NamedTuple):
    """Distinct gold items: where they are, and their counts by (item, true class)."""

    places: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The posterior of the recalibration model, worked out when first needed.

    Attributes
    ----------
    evidence : Evidence
    prior : Prior
    independence : float
        The prior probability of independent raters.
    sample : Items, optional
        To stand in for the items that were fitted.
    """

    evidence: Evidence
    prior: Prior
    independence: float
    sample: Items | None = None

    @property
    def items(self) -> Items:
        """The items that were fitted, with any gold."""
        return self.sample or self.evidence.fitted_items

    @cached_property
    def centre(self) -> Centre:
        """The fixed part of the scores, with which the prior has the right mean.

        Doubt about a rare class raises its mean, as does keeping its agreed items in
        the lead, so we aim lower by as much.
        """
        parts = self.evidence, self.items, self.prior
        wanted = expected_prevalence(self.evidence, self.prior)
        cases = [
            Case(raters, False, chance, self._normal(raters))
            for raters, chance in self.prior.chances(independence=0).items()
        ]
        size = len(self.items.pattern)
        some = self.items
        if size > TRIAL_ITEMS:
            some = some.take(np.arange(0, size, size // TRIAL_ITEMS))
        rough = Centre.of(*parts, wanted)
        log_prevalence, terms = rough.terms(some)
        spread = self._averaged(cases, log_prevalence, terms, None, TRIAL_PAIRS)
        plain = replace(some, agreed=np.full_like(some.agreed, UNKNOWN))
        central = softmax(prior_scores(*rough.terms(plain)))
        inflation = (some.seen.copies @ spread) / (some.seen.copies @ central)
        return Centre.of(*parts, normalised(wanted / inflation))

    @cached_property
    def cases(self) -> list[Case]:
        """The mixture, given all the gold."""
        return self._updated(self.gold.counts)

    def chance(self, **kind: object) -> float:
        """Return the probability of, say, ``raters="typical"`` or ``selected=True``."""
        cases = (c for c in self.cases if kind.items() <= c._asdict().items())
        return sum(case.weight for case in cases)

    def reliance(self, patterns: Patterns) -> np.ndarray:
        """Return about how far each result follows the rating model's log odds."""
        own, centre = self.chance(raters="independent"), self.centre
        weight = (1 - centre.noise) * centre.weights[0] / design_effect(patterns)
        return own + (1 - own) * weight

    def probabilities(
        self, items: Items, own: np.ndarray, pairs: int | None = None
    ) -> np.ndarray:
        """Return Pr(class | ratings) by distinct item, given the rating model's own."""
        mean = self._averaged(self.cases, *self.terms(items), own, pairs)
        return items.given.with_gold(mean)

    def terms(self, items: Items) -> tuple[np.ndarray, Terms]:
        """Return some items' log prevalence, and terms that have their evidence."""
        return self._own_terms if items is self.items else self.centre.terms(items)

    def draws(
        self, case: Case, count: int, rng: Generator, items: Items
    ) -> Iterator[np.ndarray]:
        """Yield items' probabilities under draws from a case, in single precision."""
        log_prevalence, terms = self.terms(items)
        centre = _central_scores(case, log_prevalence, terms).astype(np.float32)
        size, pairs = terms.layout.size, -(-count // 2)
        step = max(BATCH // (centre.size + size), 1)
        for first in range(0, pairs, step):
            drawn = case.coefficients.draw(min(step, pairs - first), rng)
            moved = np.moveaxis(terms.scores(drawn[:size].astype(np.float32)), 2, 0)
            yield from softmax(np.add(centre, moved, order="C"))
            spare = moved[: count - 2 * first - len(moved)]
            yield from softmax(np.subtract(centre, spare, order="C"))
            del moved, spare  # before the next are made

    def correction(self, case: Case, scores: np.ndarray) -> np.ndarray:
        """Return how gold would move the coefficients, to first order, by version.

        `scores` has versions of the gold items' scores, on its last axis, each of which
        departs from their mean.
        """
        normal, (matrix, base) = case.coefficients, self._gold_regression(case.raters)
        design = matrix[:, normal.updated]
        fitted = base + (design @ normal.mean[normal.updated]).reshape(base.shape)
        chances, moved = (
            softmax(fitted)[..., None],
            scores - scores.mean(2)[..., None],
        )
        moved -= (chances * moved).sum(1, keepdims=True)
        moved *= chances * self.gold.counts.sum(1)[:, None, None]
        gradient = design.T @ moved.reshape(base.size, -1)
        steps = np.zeros((len(normal.mean), scores.shape[2]))
        steps[normal.updated] = -normal.root @ (normal.root.T @ gradient)
        return steps[: self.items.terms.layout.size]

    def held_out(self) -> np.ndarray:
        """Return probabilities for each gold item that owe nothing to its own class.

        The rating model saw no gold, so only this model needs to be cross-validated.
        A row of pattern counts is hidden whole.
        """
        ratings, (places, counts) = self.evidence.ratings, self.gold
        known = np.flatnonzero(ratings.is_gold)
        row = np.searchsorted(places, self.items.given.of_item[known])
        folds = generator(0).permutation(len(known)) % FOLDS
        result = np.empty((len(known), counts.shape[1]))
        for fold in (folds == number for number in np.unique(folds)):
            kept, hidden = np.zeros_like(counts), row[fold]
            rest = known[~fold]
            np.add.at(kept, (row[~fold], ratings.gold[rest]), ratings.counts[rest])
            items, own = self.items.take(places[hidden]), self._own_on_gold[hidden]
            terms = self.centre.terms(items)
            result[fold] = self._averaged(self._updated(kept), *terms, own)
        return result

    def spreads(self, raters: str) -> np.ndarray:
        """Return the prior sd of each coefficient, in one of the cases."""
        return self.items.terms.layout.join(self.prior.spreads.get(raters, {}))

    def _gold_regression(self, raters: str) -> tuple[sparse.csc_array, np.ndarray]:
        """Return the gold items' design matrix, and their scores at the prior mean.

        The last columns are for selection: each class's offset, then the evidence.
        """
        log_prevalence, terms, matrix = self._gold_terms
        if raters == "independent":
            return matrix, np.log(self._own_on_gold + 1e-12)
        return matrix, prior_scores(log_prevalence, terms)

    def chance_picked(self, counts: np.ndarray) -> float:
        """Return the prior probability that some of the gold is no fair sample."""
        every = self.items.seen.copies
        gold = np.bincount(self.gold.places, counts.sum(1), len(every))
        designed = selection.is_quota(counts)
        designed |= selection.are_corrections(counts, self._gold_votes)
        return selection.chance_selected(
            self._kinds, every, gold, looks_designed=designed
        )

    def _normal(self, raters: str) -> Normal:
        sd = self.spreads(raters)
        return Normal(np.zeros_like(sd), sd)

    def _updated(self, counts: np.ndarray) -> list[Case]:
        priors = self.prior.chances(self.independence)
        if not counts.any():
            return [Case(r, False, c, self._normal(r)) for r, c in priors.items()]

        picked = self.chance_picked(counts)
        if picked < selection.PRIOR_CHANCE:
            # Its ratings look fair. Its classes could only show the raters' bias, which
            # picking would then be taken to explain.
            picked = 0
        if picked > 0.5 and selection.are_corrections(counts, self._gold_votes):
            # They say nothing of how often raters err.
            return [Case(r, True, c, self._normal(r)) for r, c in priors.items()]

        offsets = [selection.CLASS_SD] * counts.shape[1] + [selection.EVIDENCE_SD]
        fits, logs = [], []
        for selected, chance in [(False, 1 - picked), (True, picked)]:
            for raters in priors if chance > NEGLIGIBLE else ():
                sd = np.append(self.spreads(raters), np.multiply(offsets, selected))
                normal, log_evidence = laplace(
                    *self._gold_regression(raters), counts, sd
                )
                fits.append((raters, selected, normal))
                logs.append(np.log(priors[raters] * chance) + log_evidence)
        weights = softmax(np.array(logs))
        weights[weights < NEGLIGIBLE] = 0
        return [
            Case(raters, selected, weight / weights.sum(), normal)
            for (raters, selected, normal), weight in zip(fits, weights, strict=True)
            if weight
        ]

    def _averaged(
        self,
        cases: list[Case],
        log_prevalence: np.ndarray,
        terms: Terms,
        own: np.ndarray | None,
        pairs: int | None = None,
    ) -> np.ndarray:
        work = log_prevalence.size + terms.layout.size + terms.votes.nnz
        pairs = pairs or int(np.clip(WORK // (2 * work), *PAIRS))
        mean, drawn = np.zeros_like(log_prevalence), []
        for case in cases:
            if own is not None and case.raters == "independent":
                mean += case.weight * own
                continue
            # A fixed seed: these draws only stand in for an integral.
            count = int(np.ceil(pairs * case.weight**0.5))
            moved = case.coefficients.draw(count, generator(0))[: terms.layout.size]
            drawn.append((case, moved.astype(np.float32)))
        for some in runs(len(mean) if drawn else 0, pairs * mean.shape[1] // 2):
            part = terms.part(some)
            for case, moved in drawn:
                centre = _central_scores(case, log_prevalence[some], part)
                mean[some] += case.weight * antithetic_mean(centre, part.scores(moved))
        return mean

    @cached_property
    def _own_terms(self) -> tuple[np.ndarray, Terms]:
        return self.centre.terms(self.items)

    @cached_property
    def _kinds(self) -> np.ndarray:
        scores = prior_scores(*self._own_terms)
        return selection.kinds_of_item(scores, self.items.seen.copies)

    @cached_property
    def gold(self) -> Gold:
        """The distinct items whose class is known."""
        given = self.items.given
        places = np.flatnonzero(given.gold != UNKNOWN)
        counts = np.zeros((len(places), given.shape[2]))
        counts[np.arange(len(places)), given.gold[places]] = given.copies[places]
        return Gold(places, counts)

    @cached_property
    def _gold_terms(self) -> tuple[np.ndarray, Terms, sparse.csc_array]:
        log_prevalence, terms = self.centre.terms(self.items.take(self.gold.places))
        matrix = terms.matrix()
        spans = terms.layout.spans
        again = matrix[:, np.r_[spans["class"], spans["evidence"]]]
        return log_prevalence, terms, sparse.hstack([matrix, again], "csc")

    @cached_property
    def _gold_votes(self) -> np.ndarray:
        patterns = self.items.seen.take(self.gold.places)
        return patterns.votes()[:, : patterns.shape[2]]

    @cached_property
    def _own_on_gold(self) -> np.ndarray:
        draws = self.evidence.posterior.pooled(OWN_DRAWS)
        patterns = self.items.seen.take(self.gold.places)
        return self.evidence.model.score(draws, patterns).estimates


def _central_scores(case: Case, log_prevalence: np.ndarray, terms: Terms) -> np.ndarray:
    """Return some items' scores at the mean of a case's coefficients."""
    scores, mean = prior_scores(log_prevalence, terms), case.coefficients.mean
    if mean.any():
        scores += terms.scores(mean[: terms.layout.size, None])[..., 0]
    return scores


def prior_scores(log_prevalence: np.ndarray, terms: Terms) -> np.ndarray:
    """Return some items' scores when every coefficient is 0."""
    return log_prevalence + terms.features[..., 0]
