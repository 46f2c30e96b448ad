"""Dawid-Skene: a free confusion matrix for each rater."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from consensus.errors import InputError
from consensus.findings import Finding, Severity
from consensus.models.base.capabilities import Output
from consensus.models.base.counting import CountingModel
from consensus.models.base.intervals import (
    describe_intervals,
    impose_intervals,
    plain_intervals,
)
from consensus.models.base.latent_class import Classified
from consensus.models.base.priors import (
    DirichletModel,
    dirichlet_density,
    find_raters,
    right_answers,
)
from consensus.models.base.stan_layout import Unskewed
from consensus.models.base.sweep import State, begin_sweep, end_sweep
from consensus.models.base.variables import Draws, Point
from consensus.numerics.categorical import normalised
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.evidence import cross_evidence
from consensus.numerics.kernels import compiled
from consensus.ratings import Ratings
from consensus.wording import listed

NAMED_PRIORS = {
    "informative": "4 on the right rating; 2 shared by the others, at most 1 each",
    "ordinal": "4 on the right rating; 2 shared by the others, 3 times less a step",
    "uniform": "1 on every rating",
}
RATES = ("sensitivity", "specificity")


@dataclass(frozen=True)
class DawidSkene(DirichletModel):
    """Each rater has, for each class, a Dirichlet-distributed simplex of ratings.

    Parameters
    ----------
    confusion_prior : str, array or mapping, default "informative"
        Dirichlet weights, which count as so many ratings. "informative" expects raters
        to be right two times in three, or more; "ordinal" also expects near misses more
        than far ones; "uniform" expects nothing. A matrix has a row for each class and
        a column for each possible rating. An array of three axes has a matrix for each
        rater. A mapping gives one to each rater it names, and the default to the rest.
    sensitivity, specificity : pair of floats or mapping, optional
        With two classes, the central 95% of a beta prior, such as (0.8, 0.99): for
        every rater, or by name. It takes the place of that row of `confusion_prior`.
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    confusion_prior: Any = "informative"
    sensitivity: Any = field(default=None, kw_only=True)
    specificity: Any = field(default=None, kw_only=True)

    name = "dawid-skene"

    def __post_init__(self) -> None:
        super().__post_init__()
        for rate in RATES:
            object.__setattr__(self, rate, plain_intervals(getattr(self, rate), rate))
        if not isinstance(self.confusion_prior, str):
            self._keep_as_weights("confusion_prior")
        elif self.confusion_prior not in NAMED_PRIORS:
            raise InputError(
                f"There is no confusion prior {self.confusion_prior!r}. Give a matrix, "
                f"or choose from {', '.join(NAMED_PRIORS)}."
            )

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        prior, lines = self.confusion_prior, super().describe()
        for rate in RATES:
            lines += describe_intervals(getattr(self, rate), rate)
        other = "other " * bool(self.sensitivity or self.specificity)
        if isinstance(prior, dict):
            lines += [
                f"confusion[{name}] ~ Dirichlet({m})" for name, m in prior.items()
            ]
            return [*lines, f"other raters ~ Dirichlet({NAMED_PRIORS['informative']})"]
        text = f"{prior}: {NAMED_PRIORS[prior]}" if isinstance(prior, str) else prior
        return [*lines, f"{other}confusion rows ~ Dirichlet({text})"]

    def bind(self, ratings: Ratings) -> "BoundDawidSkene":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        return BoundDawidSkene(self, ratings)


@compiled
def _update(
    counts: np.ndarray, weights: np.ndarray, confusion: np.ndarray, rng: Generator
) -> None:
    np.add(weights, counts, confusion)
    draw_simplexes(confusion.reshape(-1, confusion.shape[2]), rng)


@compiled
def _sweeps(state: State, own: np.ndarray, output: Output, rng: Generator) -> None:
    for draw in range(len(output.draws)):
        _update(begin_sweep(state, rng), own, state.confusion, rng)
        end_sweep(state, output, draw, rng)


class BoundDawidSkene(CountingModel):
    """Dawid-Skene for some ratings; `weights` is by (rater, class, rating)."""

    model: DawidSkene
    program = "dawid_skene"
    update, sweeps = staticmethod(_update), staticmethod(_sweeps)

    def __init__(self, model: DawidSkene, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        weights = confusion_weights(model.confusion_prior, ratings)
        self.prior_confusion = normalised(weights)
        self.weights = np.broadcast_to(weights, ratings.shape[1:]).copy()
        for rate in RATES:
            impose_intervals(self.weights, getattr(model, rate), rate, ratings)
        if model.sensitivity or model.specificity:
            self.prior_confusion = normalised(self.weights)

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log prior of each draw, less its constant."""
        own = dirichlet_density(self.weights, draws["confusion"])
        return super().prior_density(draws) + own

    def findings(self) -> list[Finding]:
        """State the order of an ordinal scale of words, which may be the alphabet's."""
        names = self.ratings.classes
        if self.model.confusion_prior != "ordinal" or names.inferred_type != "string":
            return []
        return [
            Finding(
                "ordinal-order",
                Severity.NOTE,
                "The ordinal prior takes the classes in this order: "
                f"{listed(names, 20)}.",
                "If that is not the order of the scale, give the classes in order.",
                {"classes": names.tolist()},
            )
        ]

    def gibbs_state(self, point: Point) -> np.ndarray:
        """Return the weights."""
        return self.weights

    def pseudo_counts(self, point: Point) -> np.ndarray:
        """Return the weights less 1; one below 1 has no mode, and counts as 1."""
        return np.maximum(self.weights - 1, 0)

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/dawid_skene.stan."""
        prior = self.stan_layout.confusion.arrange(self.weights)
        knee = self._unskewed.knee
        return super().stan_data() | {"confusion_prior": prior, "knee": knee}

    @cached_property
    def stan_options(self) -> dict[str, Any]:  # type: ignore[override]
        """A first metric: the parameters' variances, were the vote the truth."""
        items = self.vote_counts.items + self.prevalence_prior
        own, reference = self.stan_layout.prevalence.against_reference(items)
        variances = 1 / own + 1 / reference, self._unskewed.variance
        return {"inv_metric": np.concatenate([v.ravel("F") for v in variances])}

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return the confusion as the program holds it."""
        log_odds = super().raters_to_stan(point)["confusion_odds"]
        return {"confusion_raw": self._unskewed.raw(log_odds)}

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return the confusion."""
        log_odds = self._unskewed.log_odds(draws["confusion_raw"])
        return super().raters_from_stan({"confusion_odds": log_odds})

    @cached_property
    def _unskewed(self) -> Unskewed:
        weights = self.vote_counts.ratings + self.weights
        return Unskewed(self.stan_layout.confusion, weights)

    def rater_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's ratings as each class's, with the rows integrated out."""
        _, free, gold = classified
        return cross_evidence(free.ratings, self.weights + gold.ratings)


def confusion_weights(prior: Any, ratings: Ratings) -> np.ndarray:
    """Return a confusion prior's weights, by (class, rating) or by rater too."""
    shape = _, classes, categories = ratings.shape[1:]
    if isinstance(prior, dict):
        return _by_rater(prior, ratings)
    if prior == "uniform":
        return np.ones(shape[1:])
    if isinstance(prior, str):
        right = right_answers(ratings)
        wrong = 1 - right
        if prior == "ordinal":
            # A rating that is no class, such as "unsure", counts as a near miss.
            steps = abs(np.arange(classes)[:, None] - np.arange(classes))
            wrong[:, :classes] *= np.maximum(3.0 ** (1 - steps), 0.01)
        return 4 * right + min(2, categories - 1) * normalised(wrong)
    if np.shape(prior) not in (shape, shape[1:]):
        raise InputError(
            f"The confusion prior has shape {np.shape(prior)}, but needs a row for "
            f"each of {classes} classes ({listed(ratings.classes)}) and a column "
            f"for each of {categories} ratings ({listed(ratings.categories)}); or one "
            f"such matrix for each of {len(ratings.raters):,} raters."
        )
    return np.array(prior, float)


def _by_rater(matrices: dict, ratings: Ratings) -> np.ndarray:
    places = find_raters(matrices, ratings, "The confusion prior")
    weights = np.empty(ratings.shape[1:])
    if len(places) < len(weights):
        weights[:] = confusion_weights("informative", ratings)
    for place, (name, matrix) in zip(places, matrices.items(), strict=True):
        if np.ndim(matrix) != 2:
            raise InputError(f"The confusion prior of {listed([name])} is no matrix.")
        weights[place] = confusion_weights(matrix, ratings)
    return weights
