"""Models in which each item has a class; most take ratings as independent given it."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from consensus.errors import InputError
from consensus.models.base.assignment import count_at_draws, draw_classes
from consensus.models.base.likelihood import (
    class_probabilities,
    count_ratings,
    new_table,
    weigh_draws,
)
from consensus.models.base.model import BUSIEST, BoundModel, Model, Scores
from consensus.models.base.variables import Draws, Point, batches, count
from consensus.numerics.categorical import draw_from_rows, normalised
from consensus.ratings import UNKNOWN, Design, Ratings
from consensus.ratings.patterns import Patterns

MOST_PROBABILITIES = 100_000_000
COMMONEST = 50  # prevalences that are monitored


class Counts(NamedTuple):
    """Items by (..., group, class), and ratings by (..., rater, class, rating)."""

    items: np.ndarray
    ratings: np.ndarray


class Classified(NamedTuple):
    """Draws of the variables, with counts under a draw of the classes at each.

    `free` is by draw, and counts the items without gold; `gold` counts the others.
    """

    draws: Draws
    free: Counts
    gold: Counts


class LatentClass(BoundModel):
    """A bound model with a prevalence and a confusion array, however they arise.

    A *move* relabels the items without gold: class k becomes class ``move[k]``.

    Attributes
    ----------
    prior_confusion : ndarray
        The prior mean, by (class, rating) or (rater, class, rating).
    can_relabel : bool
        Whether moves can be weighed at all, and chains restarted after one.
    moves_weighed : int or None
        None if `class_scores` is exact. Otherwise, how many of the moves that it ranks
        highest are worth weighing by `log_mass_ratios`.
    is_independent : bool
        Whether an item's ratings are independent given its class.
    families : tuple of ndarray
        The positions of each set of raters whom the user declared to be dependent.
    """

    ratings: Ratings
    prior_confusion: np.ndarray
    can_relabel = True
    moves_weighed: int | None = None
    is_independent = True
    families: tuple[np.ndarray, ...] = ()
    derived: tuple[str, ...] = ("accuracy",)

    def __init__(self, model: Model, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        self.variables = {
            "prevalence": ("group", "class"),
            "confusion": ("rater", "class", "rating"),
        }
        if ratings.answers_are_classes:
            self.variables["accuracy"] = ("rater",)
        self.group_shares = ratings.group_shares()

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The names along each dimension."""
        names = {"class": self.ratings.classes, "rating": self.ratings.categories}
        return super().coords | names

    @cached_property
    def monitored(self) -> dict[str, np.ndarray]:
        """The commonest classes' prevalence, and the busiest raters' accuracy."""
        items = self.expected_counts(self.vote).items  # too large to be worth caching
        commonest = np.argsort(-items, axis=None, kind="stable")
        chosen = {"prevalence": np.sort(commonest[:COMMONEST])}
        if "accuracy" in self.variables:
            chosen["accuracy"] = self.ratings.busiest(BUSIEST)
        return chosen

    @property
    def free_parameters(self) -> int:
        """How many numbers the likelihood depends on. Here every row is free."""
        groups, raters, classes, categories = self.ratings.shape
        return groups * (classes - 1) + raters * classes * (categories - 1)

    def overall(self, prevalence: np.ndarray) -> np.ndarray:
        """Return the prevalence among all items, from that by (..., group, class)."""
        return self.group_shares @ prevalence

    def complete(self, draws: Draws) -> None:
        """Fill in each rater's chance of a right rating, on any item."""
        if "accuracy" in draws:
            right = draws["confusion"].diagonal(axis1=2, axis2=3)
            overall = self.overall(draws["prevalence"])
            np.matmul(right, overall[..., None], out=draws["accuracy"][..., None])

    # Items

    def merge(self, ratings: Ratings) -> Patterns:
        """Merge the items that the model cannot tell apart."""
        return Patterns.of(ratings)

    @cached_property
    def patterns(self) -> Patterns:
        """The distinct items."""
        items, categories = len(self.ratings.items), len(self.ratings.categories)
        if items * categories > MOST_PROBABILITIES:
            raise InputError(
                f"{items:,} items times {categories} possible ratings is beyond the "
                f"limit of {MOST_PROBABILITIES:,}. Fit some, and predict the rest."
            )
        return self.merge(self.ratings)

    @property
    def of_item(self) -> np.ndarray:
        """For each item, its pattern."""
        return self.patterns.of_item

    def class_priors(self, draws: Draws, items: Patterns) -> np.ndarray:
        """Return Pr(class) before any rating is seen, by (draw, item, class)."""
        return draws["prevalence"][:, items.group]

    def score(
        self, draws: Draws, patterns: Patterns | None = None, *, pointwise: bool = False
    ) -> Scores:
        """Score the distinct items, or some other patterns."""
        patterns = self.patterns if patterns is None else patterns
        size, table = len(patterns.copies), new_table(patterns.shape)
        sums, kept = np.zeros((size, patterns.shape[2])), [np.empty((0, size))]
        for batch in batches(draws, size):
            log_likelihood = np.empty((count(batch), size))
            weigh_draws(patterns, *_simplexes(batch), table, sums, log_likelihood)
            kept += [log_likelihood] * pointwise
        sums /= count(draws)
        return Scores(sums, np.concatenate(kept))

    def log_likelihood(self, draws: Draws) -> np.ndarray:
        """Return that of all the ratings, by draw."""
        copies = self.patterns.copies
        parts = (self.score(b, pointwise=True) for b in batches(draws, len(copies)))
        return np.concatenate([part.log_likelihood @ copies for part in parts])

    def log_joint(self, draws: Draws, patterns: Patterns) -> np.ndarray:
        """Return log Pr(class, ratings) by (draw, pattern, class), of few patterns."""
        each = (np.full_like(patterns.gold, k) for k in range(patterns.shape[2]))
        scores = (
            self.score(draws, patterns._replace(gold=g), pointwise=True) for g in each
        )
        return np.stack([score.log_likelihood for score in scores], axis=-1)

    def agreement(self, point: Point, raters: np.ndarray) -> np.ndarray:
        """Return the chance that two raters agree, by (rater, rater, class)."""
        confusion = point["confusion"][raters]
        return np.einsum("akl,bkl->abk", confusion, confusion)

    def simulate(
        self, draws: Draws, design: Design, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw, by draw, a class for each item of a design and each of its ratings."""
        return draw_ratings(draws, design, rng)

    def for_raters(self, draws: Draws, rater: np.ndarray, newcomer: Point) -> Draws:
        """Return what `score` needs for other raters: positions, or `UNKNOWN`."""
        confusion = draws["confusion"][:, rater]
        confusion[:, rater == UNKNOWN] = newcomer["confusion"]
        return {"prevalence": draws["prevalence"], "confusion": confusion}

    def newcomer(self, mean: Point) -> Point:
        """Return what to expect of a rater who has not been seen."""
        matrices = self.prior_confusion.reshape(-1, *self.ratings.shape[2:])
        return {"confusion": matrices.mean(0)}

    # Starts

    @abstractmethod
    def draw(self, counts: Counts, rng: Generator) -> Point:
        """Draw the variables given the items' classes; with no counts, the prior."""

    def redraw(self, point: Point, counts: Counts, rng: Generator) -> Point:
        """Do as `draw`, perhaps more quickly by going on from its last result."""
        return self.draw(counts, rng)

    @property
    def vote(self) -> np.ndarray:
        """Class probabilities by pattern, from the vote and gold alone."""
        return self.vote_on(self.patterns)

    def vote_on(self, patterns: Patterns) -> np.ndarray:
        """Return the `vote` on some of the patterns."""
        groups, raters, classes, categories = self.ratings.shape
        if not self.ratings.answers_are_classes:
            prior = np.broadcast_to(self.prior_confusion, (raters, classes, categories))
            even = np.full((groups, classes), 1 / classes)
            return class_probabilities(patterns, even, prior.copy())[0]
        votes = np.ascontiguousarray(patterns.votes()[:, :classes])
        votes += 1e-6
        votes /= np.einsum("pk->p", votes)[:, None]
        return patterns.with_gold(votes)

    @cached_property
    def vote_counts(self) -> Counts:
        """The counts that the vote implies."""
        return self.expected_counts(self.vote)

    def expected_counts(self, probabilities: np.ndarray) -> Counts:
        """Return the counts that some class probabilities, by pattern, imply."""
        return Counts(*count_ratings(self.patterns, probabilities))

    def start(self, init: str, rng: Generator) -> Point:
        """Draw a start: about the vote, from the prior, or as Stan would."""
        if init == "data":
            # Sharpened, or stray votes would swamp a rare class and let it drift off.
            return self.start_from(normalised(self.vote**4), rng)
        groups, raters, classes, categories = self.ratings.shape
        shapes = (groups, classes), (raters, classes, categories)
        point = self.draw(Counts(*map(np.zeros, shapes)), rng)
        if init == "random":
            for name, shape in zip(("prevalence", "confusion"), shapes, strict=True):
                point[name] = normalised(np.exp(rng.uniform(-2, 2, shape)))
        return point

    def start_from(self, probabilities: np.ndarray, rng: Generator) -> Point:
        """Draw a start that suits some class probabilities, by pattern."""
        _, *counts = draw_classes(self.patterns, probabilities, rng)
        return self.draw(Counts(*counts), rng)

    # Relabelings

    def relabeled(self, probabilities: np.ndarray, move: np.ndarray) -> np.ndarray:
        """Return class probabilities, by pattern, after a move."""
        return self.patterns.with_gold(probabilities.take(np.argsort(move), axis=1))

    @cached_property
    def free_patterns(self) -> Patterns:
        """The patterns, with no copies of those that are gold."""
        patterns = self.patterns
        return patterns._replace(copies=patterns.copies * (patterns.gold == UNKNOWN))

    @cached_property
    def gold_counts(self) -> Counts:
        """The counts of the gold items."""
        # Only the entries that gold touches take up memory.
        ratings, (groups, *shape) = self.ratings, self.ratings.shape
        items, counts = np.zeros((groups, shape[1])), np.zeros(shape)
        gold, copies = ratings.gold, ratings.counts * ratings.is_gold
        np.add.at(items, (ratings.group, gold), copies)
        known = ratings.only(ratings.is_gold[ratings.item])
        np.add.at(
            counts, (known.rater, gold[known.item], known.rating), copies[known.item]
        )
        return Counts(items, counts)

    def classify(
        self, draws: Draws, reference: np.ndarray, rng: Generator
    ) -> tuple[Classified, np.ndarray]:
        """Draw classes at each draw; also cross them with some class probabilities."""
        patterns = self.free_patterns
        *counts, overlaps = count_at_draws(patterns, *_simplexes(draws), reference, rng)
        return Classified(draws, Counts(*counts), self.gold_counts), overlaps

    def class_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's items under each name, by (draw, class, new class).

        Summed over a move, less summed in place, they are the log of Pr(ratings, moved
        classes) over Pr(ratings, classes): 0 if the move changes nothing.
        """
        return self.prevalence_scores(classified) + self.rater_scores(classified)

    def log_mass_ratios(self, classified: Classified, moves: np.ndarray) -> np.ndarray:
        """Return that log ratio by (draw, move). Override it if it is no such sum."""
        return sum_over_classes(self.class_scores(classified), moves)

    def prevalence_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's items as each class's. Here the prevalence is held."""
        logs = np.log(classified.draws["prevalence"], dtype=float)
        return np.einsum("dgk,dgm->dkm", classified.free.items, logs)

    def rater_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's ratings as each class's. Here the raters are held.

        That is right for any model, but noisy if a move is nearly a symmetry. A model
        with such moves must integrate its raters out, or move them too.
        """
        logs = np.log(np.maximum(classified.draws["confusion"], 1e-37), dtype=float)
        return (classified.free.ratings @ logs.swapaxes(2, 3)).sum(1)


def draw_ratings(
    draws: Draws, design: Design, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw classes from the prevalence, and ratings from the confusion, by draw."""
    prevalence, confusion = _simplexes(draws)
    _, raters, classes, _ = confusion.shape
    draw = np.arange(len(confusion))[:, None]

    def from_rows(simplexes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        simplexes = simplexes.reshape(-1, simplexes.shape[-1])
        return draw_from_rows(simplexes, rows.ravel(), rng).reshape(rows.shape)

    truth = from_rows(prevalence, draw * prevalence.shape[1] + design.group)
    rows = (draw * raters + design.rater) * classes + truth.take(design.item, 1)
    return truth, from_rows(confusion, rows)


def sum_over_classes(scores: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Add up, by (draw, move), what each class gains by its new name."""
    total = np.zeros((len(scores), len(moves)))
    for k, new in enumerate(moves.T):
        total += scores[:, k, new] - scores[:, k, [k]]
    return total


def _simplexes(draws: Draws) -> tuple[np.ndarray, np.ndarray]:
    """Return the prevalence and confusion in the one form that kernels compile for."""
    prevalence, confusion = (
        np.require(draws[name], float, ["C", "W"])
        for name in ("prevalence", "confusion")
    )
    return prevalence, confusion
