"""Where the prior is centred for some ratings: a prevalence, and items' evidence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_softmax

from consensus.models.base.priors import DirichletModel
from consensus.models.base.variables import runs
from consensus.numerics.categorical import largest, normalised, softmax
from consensus.ratings import UNKNOWN
from consensus.recalibration.evidence import Evidence, Items
from consensus.recalibration.prevalence import matching_offsets
from consensus.recalibration.prior import Prior
from consensus.recalibration.regression import Terms

LEAD = 0.2  # the least log odds by which a class that model and vote agree on is ahead
UNDERSTATEMENT = 4  # evening out stops at this many times a class's share of the votes


@dataclass(frozen=True)
class Centre:
    """The fixed part of the scores.

    Attributes
    ----------
    prevalence : ndarray
        Among all items.
    log_prevalence : ndarray
        By (the rating model's group, class).
    weights : ndarray
        Of the rating model and the vote, in the evidence.
    offsets : ndarray
        By class. With them, the items' probabilities average to the prevalence.
    noise : float
        The share of the items whose ratings are expected to say nothing of the truth.
    mean_contrast : ndarray
        By class, the model's mean lead over the vote.
    """

    prevalence: np.ndarray
    log_prevalence: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    noise: float
    mean_contrast: np.ndarray

    @classmethod
    def of(
        cls, evidence: Evidence, items: Items, prior: Prior, prevalence: np.ndarray
    ) -> "Centre":
        """Work it out from the items that were fitted, to have some prevalence."""
        by_group, shares = np.log(evidence.prevalence), evidence.model.group_shares
        by_group += matching_offsets(evidence.prevalence, shares, prevalence)
        by_group = log_softmax(by_group, axis=1)

        features, patterns = items.terms.features, items.seen
        weights = prior.feature_weights(evidence.descriptors)
        rated = patterns.copies * (patterns.sizes > 0)
        scores = by_group[patterns.group]
        scores += items.outside
        for rows in runs(*scores.shape):
            scores[rows] += features[rows] @ weights.astype(features.dtype)
        offsets = matching_offsets(softmax(scores), rated, prevalence)
        contrast = np.einsum("p,pkf->kf", rated / rated.sum(), features) @ [1, -1]
        noise = expit(evidence.descriptors.regression(prior.logit_noise))
        return cls(prevalence, by_group, weights, offsets, noise, contrast)

    def terms(self, items: Items) -> tuple[np.ndarray, Terms]:
        """Return some items' log prevalence, and terms that have their evidence."""
        patterns, given = items.seen, items.terms.features
        by_group = self.log_prevalence
        if patterns.shape[0] != len(by_group):  # new items, with no groups
            by_group = np.log(self.prevalence)[None]
        log_prevalence = np.broadcast_to(by_group[0], given.shape[:2])
        if len(by_group) > 1:
            log_prevalence = by_group[patterns.group]
        if patterns.features.size:
            log_prevalence = log_softmax(log_prevalence + items.outside, axis=1)
        features = np.empty_like(given)
        for rows in runs(len(given), given.shape[1]):
            own = log_prevalence[rows], given[rows], items.agreed[rows]
            features[rows, :, 0] = self._evidence(*own)
        features[..., 1] = given[..., 0] - given[..., 1]
        features[..., 1] -= self.mean_contrast
        features[patterns.sizes == 0] = 0
        return log_prevalence, replace(items.terms, features=features)

    def _evidence(
        self, log_prevalence: np.ndarray, given: np.ndarray, agreed: np.ndarray
    ) -> np.ndarray:
        perceived = softmax(log_prevalence + given @ self.weights + self.offsets)
        ratio = perceived / np.exp(log_prevalence)
        evidence = np.log(self.noise + (1 - self.noise) * ratio)
        # Doubt about the ratings must not hand their items to the commonest class.
        leaders = (rows := np.flatnonzero(agreed != UNKNOWN)), agreed[rows]
        scores = log_prevalence + evidence
        own, scores[leaders] = scores[leaders], -np.inf
        evidence[leaders] += np.maximum(largest(scores)[rows] + LEAD - own, 0)
        return evidence


def expected_prevalence(evidence: Evidence, prior: Prior) -> np.ndarray:
    """Move the estimate toward equal classes, as far as the raters give cause to."""
    model, ratings = evidence.model.model, evidence.ratings
    estimate = evidence.model.overall(evidence.prevalence)
    power = expit(evidence.descriptors.regression(prior.logit_power))
    most = np.maximum(estimate, UNDERSTATEMENT * evidence.agreement.shares)
    items = ratings.n_items * normalised(np.minimum(normalised(estimate**power), most))
    if isinstance(model, DirichletModel):
        items += np.maximum(model.prevalence_weights(ratings) - 1, 0)
    return normalised(items)
