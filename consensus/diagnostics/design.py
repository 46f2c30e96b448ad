"""Findings about the design and the raters, which no sampler can put right."""

from collections.abc import Iterator

import numpy as np

from consensus.findings import Finding, Severity
from consensus.models.base.likelihood import count_ratings
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns
from consensus.wording import listed

# Items that can tell rater error from prevalence outweigh the prior from about this
# many a class. In a small study, this share of its items must do.
ITEMS_A_CLASS, SMALL_SHARE = 10, 0.1
# Each group's prior is worth an item a class. Together, this share of all is too much.
MANY_GROUPS, PRIOR_SHARE = 8, 0.04
ONE_KIND = 0.8  # of that number, the most that one gold class or one group can supply


def identification(ratings: Ratings) -> Iterator[Finding]:
    """Say if too few items can tell rater error from prevalence.

    Those that can have three ratings; or are gold, of more than one class; or have two
    ratings, in more than one group.
    """
    sizes, counts = ratings.per_item(), ratings.counts
    needed = min(ITEMS_A_CLASS * len(ratings.classes), SMALL_SHARE * ratings.n_items)

    def across(kinds: np.ndarray, chosen: np.ndarray) -> float:
        each = np.bincount(kinds[chosen], counts[chosen])
        return np.minimum(each, ONE_KIND * needed).sum()

    gold = ratings.is_gold & (sizes > 0) & (sizes < 3)
    kinds = across(ratings.gold, gold), across(ratings.group, sizes == 2)
    if counts[sizes >= 3].sum() + max(kinds) >= needed:
        return
    telling = int(counts[gold | (sizes >= 3)].sum())
    yield Finding(
        "unidentified",
        Severity.WARNING,
        "There are too few ratings an item to tell who is right.",
        f"Of {ratings.n_items:,} items, {telling:,} are gold or have three ratings, so "
        "prevalence and accuracy rest mostly on the prior. Have more items rated three "
        "times, add gold items of every class, or rate with two raters in groups whose "
        "prevalence differs.",
        {"items": telling, "needed": int(np.ceil(needed))},
    )


def lost_classes(
    ratings: Ratings, patterns: Patterns, probabilities: np.ndarray
) -> Iterator[Finding]:
    """Name the classes whose items are hardly ever rated as that class.

    With many ratings, a flexible model will spend a rare class on any cluster of items
    that raters treat alike, whatever they call them. Gold items rule that out.
    """
    if len(ratings.classes) < 3 or not ratings.answers_are_classes:
        return
    labels = np.eye(len(ratings.classes))[probabilities.argmax(1)]
    members, counts = count_ratings(patterns, labels)
    answers = counts.sum(0)
    own = answers.diagonal()
    foreign = (own < 0.15 * answers.sum(1)) & (own < answers.max(1) / 2)
    without_gold = ~np.isin(np.arange(len(own)), ratings.gold)
    if len(lost := ratings.classes[foreign & without_gold & (members.sum(0) >= 10)]):
        yield Finding(
            "lost-classes",
            Severity.WARNING,
            "Some labels do not mean what they say.",
            f"The model gave {listed(lost)} to items that raters hardly ever call so. "
            'Use the model "one-coin", which cannot do this; or merge or drop rare '
            "classes, or give them gold items.",
            {"classes": lost.tolist()},
        )


def small_groups(ratings: Ratings) -> Iterator[Finding]:
    """Say if so many groups are so small that their priors outweigh their items."""
    groups, _, classes, _ = ratings.shape
    if groups >= MANY_GROUPS and groups * classes > PRIOR_SHARE * ratings.n_items:
        yield Finding(
            "small-groups",
            Severity.WARNING,
            f"The {groups:,} groups have about {ratings.n_items / groups:.0f} items "
            "each, too few for each to have a prevalence of its own.",
            "The prior pulls each toward equal classes, so rare ones look commoner "
            "than they are. Give that column to --covariates instead.",
            {"groups": groups},
        )
