"""What recalibration takes from a fitted rating model. None of it depends on gold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from consensus.engines.posterior import Posterior
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.variables import Point, select
from consensus.numerics.categorical import largest, normalised, softmax
from consensus.ratings import UNKNOWN, Ratings
from consensus.ratings.patterns import Patterns
from consensus.recalibration import rules
from consensus.recalibration.agreement import RaterAgreement
from consensus.recalibration.prevalence import simple_prevalence
from consensus.recalibration.prior import Descriptors
from consensus.recalibration.regression import Terms

CORRELATION = 0.2  # n ratings count as n / (1 + (n - 1) * CORRELATION)
FLOOR = 0.01  # of probability, spread evenly, which bounds what the model can claim
# Outside evidence counts in the rating model, which is discounted, and so far again
# beside it. Counted in full, it would outvote good raters.
BESIDE = 0.5


@dataclass(frozen=True)
class Items:
    """The items that differ to the rating model or to the user, ready to be scored.

    Attributes
    ----------
    seen : Patterns
        As the rating model has them, with no gold.
    given : Patterns
        The same items with the user's ratings, groups and gold.
    terms : Terms
        Its features are the log scores of the rating model and of the vote.
    pattern : ndarray
        Each one's position among the patterns that the rating model would merge.
    outside : ndarray
        By (item, class), the log odds that covariates and predictions add.
    agreed : ndarray
        The class that both the rating model and the vote put first, or `UNKNOWN`.
    """

    seen: Patterns
    given: Patterns
    terms: Terms
    pattern: np.ndarray
    outside: np.ndarray
    agreed: np.ndarray

    def take(self, chosen: np.ndarray) -> "Items":
        """Return some of the distinct items."""
        patterns = self.seen.take(chosen), self.given.take(chosen)
        rest = self.pattern[chosen], self.outside[chosen], self.agreed[chosen]
        return Items(*patterns, self.terms.take(chosen), *rest)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A fitted rating model, and the summaries of it that set the prior.

    Attributes
    ----------
    ratings : Ratings
        The user's. The model's ratings are of the same items and classes, in the same
        order, but may have other raters and groups.
    model, posterior
        The rating model and its fit, which should have seen no gold.
    """

    ratings: Ratings
    model: LatentClass
    posterior: Posterior

    def given(self, posterior: Posterior) -> "Evidence":
        """Return the evidence of another fit, with what the ratings alone decide."""
        other = replace(self, posterior=posterior)
        for name in ("rules", "agreement", "prevalence"):
            vars(other)[name] = getattr(self, name)
        return other

    @cached_property
    def rules(self) -> np.ndarray:
        """The raters who are labelling rules."""
        return rules.among(self.model.ratings)

    @cached_property
    def agreement(self) -> RaterAgreement:
        """How the model's raters agree, and their weights in the vote."""
        if len(self.rules):
            return rules.agreement(self.model.ratings)
        return RaterAgreement.of(self.model.patterns)

    @cached_property
    def prevalence(self) -> np.ndarray:
        """A simpler model's estimate, by (the rating model's group, class)."""
        ratings = without_gold(self.model.ratings)
        if len(self.rules):
            return rules.prevalence(self.model.patterns, self.agreement.weights)
        return simple_prevalence(ratings, self.agreement)

    @cached_property
    def descriptors(self) -> Descriptors:
        """What the prior is told of these ratings."""
        model, mean = self.model, self.posterior.mean
        gap = abs(model.overall(self.prevalence - mean["prevalence"])).sum() / 2
        ratings, classes = model.ratings, len(self.ratings.classes)
        typical = np.tensordot(normalised(ratings.per_rater()), mean["confusion"], 1)
        if len(self.rules):
            ratings, typical = rules.spoken(ratings), normalised(typical[:, :-1])
        workload, recall = ratings.per_rater(), typical.diagonal().mean()
        shares = workload / workload.sum()
        density = min(shares @ workload / self.ratings.n_items, 1)
        return Descriptors(
            log_bias=float(np.log(self.agreement.bias + 0.02)),
            disagreement=self.agreement.disagreement,
            log_gap=float(np.log(gap + 0.01)),
            log_ratings=float(np.log(workload.sum() / self.ratings.n_items)),
            log_classes=float(np.log(classes / 2)),
            density=0.0 if model.ratings.anonymous else float(density),
            informedness=float(max(classes * recall - 1, 0) / (classes - 1)),
        )

    @cached_property
    def fitted_items(self) -> Items:
        """The items that were fitted."""
        rater = np.arange(len(self.model.ratings.raters))
        return self.items(self.model.ratings, self.ratings, self.posterior.mean, rater)

    def items(
        self, seen: Ratings, given: Ratings, mean: Point, rater: np.ndarray
    ) -> Items:
        """Prepare any items, as the model should see them and as the user gave them.

        `mean` has the confusion of the raters of `seen`, and `rater` their positions
        among the model's, or `UNKNOWN`.
        """
        patterns, users, pattern = _aligned(self.model.merge(without_gold(seen)), given)
        weights = np.where(rater == UNKNOWN, 1, self.agreement.weights[rater])
        group = users.group if len(given.groups) else np.full_like(users.group, UNKNOWN)
        features, outside, agreed = self._scored(patterns, mean, weights)
        terms = Terms.of(
            features,
            patterns._replace(group=group),
            weights,
            rater,
            (len(self.ratings.groups), len(self.model.ratings.raters)),
        )
        return Items(patterns, users, terms, pattern, outside, agreed)

    def rescored(self, items: Items) -> Items:
        """Return items that another fit of the same model prepared, as ours would.

        They keep their `agreed` class, which at a tie no length of run would settle.
        """
        features, outside, _ = self._scored(
            items.seen, self.posterior.mean, self.agreement.weights
        )
        terms = replace(items.terms, features=features)
        return replace(items, terms=terms, outside=outside)

    def _scored(
        self, patterns: Patterns, mean: Point, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the features, and `Items.outside` and `Items.agreed`."""
        size, classes = len(patterns.copies), patterns.shape[2]
        outside = np.zeros((size, 1))
        if patterns.features.size:
            [prior] = self.model.class_priors(select(mean, None), patterns)
            outside = np.log(prior / mean["prevalence"][patterns.group])
        by_cell = np.log(mean["confusion"] + 1e-6).swapaxes(1, 2)
        by_cell = np.ascontiguousarray(by_cell, float).reshape(-1, classes)
        by_group = np.log(mean["prevalence"] + 1e-6)
        features, agreed = np.empty((size, classes, 2), np.float32), np.empty(size, int)
        for rows, some in patterns.runs():
            logs = some.total(by_cell) + outside[rows]
            first = (logs + by_group[some.group]).argmax(1)
            features[rows] = self._features(some, logs, weights)
            votes = features[rows, :, 1]
            leads = votes[np.arange(len(votes)), first] == largest(votes)
            agreed[rows] = np.where(leads, first, UNKNOWN)
        outside *= np.where(patterns.sizes > 0, BESIDE, 1)[:, None]
        return features, outside, agreed

    def _features(
        self, patterns: Patterns, logs: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        classes = patterns.shape[2]
        prevalence = self.model.overall(self.posterior.mean["prevalence"])
        logs /= design_effect(patterns)[:, None]
        logs += np.log(prevalence + 1e-6)
        features = np.empty((*logs.shape, 2), np.float32)
        features[..., 0] = softmax(logs) + FLOOR / classes
        features[..., 1] = patterns.votes(weights)[:, :classes] + 1 / classes
        if len(self.rules):
            features[..., 0] = softmax(rules.VOTE * features[..., 1]) + FLOOR / classes
        np.log(features, out=features)
        features -= np.einsum("pkf->pf", features)[:, None] / classes
        return features


def design_effect(patterns: Patterns) -> np.ndarray:
    """Return by how much the rating model overstates each pattern's ratings."""
    return 1 + CORRELATION * np.maximum(patterns.sizes - 1, 0)


def without_gold(ratings: Ratings) -> Ratings:
    """Return the ratings with no item's class known."""
    return replace(ratings, gold=np.full_like(ratings.gold, UNKNOWN))


def _aligned(seen: Patterns, given: Ratings) -> tuple[Patterns, Patterns, np.ndarray]:
    """Split the model's patterns and the user's until they merge the same items."""
    users = Patterns.of(given)
    of_item, pairs = pd.factorize(seen.of_item * len(users.copies) + users.of_item)
    shared = {
        "of_item": of_item,
        "copies": np.bincount(of_item, given.counts).astype(np.int64),
    }
    first, second = np.divmod(pairs, len(users.copies))
    seen, users = seen.take(first), users.take(second)
    return seen._replace(**shared), users._replace(**shared), first
