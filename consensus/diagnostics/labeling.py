"""Findings about modes and the labeling of the classes."""

from collections.abc import Iterator

import numpy as np

from consensus.diagnostics.modes import Family, describe
from consensus.findings import Finding, Severity
from consensus.ratings import Ratings

WANDERING = 0.1  # share of draws in another labeling than their chain's
CLEAR = 0.9  # share of the mass that leaves a labeling in no real doubt
SWAPPABLE = "The names of the classes could be swapped round."
ANCHOR = "Add gold items, or use a prior that favours right ratings."


def labeling_findings(ratings: Ratings, families: list[Family]) -> Iterator[Finding]:
    """Tell of modes that differ, and of labelings that are wrong or in doubt."""
    if differ := len(families) > 1:
        groups = [[c for mode in f.modes for c in mode.chains] for f in families]
        yield Finding(
            "multiple-modes",
            Severity.FAILURE,
            f"The sampler's separate runs found {len(families)} different answers, "
            f"and not just other names for the classes "
            f"({' | '.join(map(name_chains, groups))}; the first fits best).",
            "The results average over them. Add gold items, merge classes that raters "
            'cannot tell apart, or try a simpler model such as "one-coin".',
            {"chains": [[chain + 1 for chain in group] for group in groups]},
        )
    mixed = any(len(family.modes) > 1 for family in families)
    if relabeled := name_relabelings(ratings, families):
        yield Finding(
            "label-switching" if mixed else "minor-labeling",
            Severity.FAILURE if mixed else Severity.WARNING,
            f"Against the labeling with most mass, {relabeled}.",
            "The results average over these, so do not use them. " * mixed
            + 'Let the chains be relabeled, or start them with init "data".',
        )

    masses = families[0].masses
    best, rival = families[0].relabelings(ratings.classes)[:2]
    if masses.wandering > WANDERING:
        yield Finding(
            "wandering-labeling",
            Severity.FAILURE if masses.is_symmetric else Severity.WARNING,
            SWAPPABLE,
            "The chains wander between labelings, and the results average over them: "
            f"the ratings say too little. {ANCHOR}",
            {"share": masses.wandering},
        )
    elif masses.is_symmetric and ratings.n_gold < ratings.n_items:
        yield Finding(
            "symmetric-labeling",
            Severity.WARNING,
            SWAPPABLE,
            "Under this prior every relabeling has the same mass; the one nearest the "
            f"vote counts as best. {ANCHOR}",
        )
    elif best["mass"] < CLEAR and not (differ or mixed or masses.is_symmetric):
        yield Finding(
            "uncertain-labeling",
            Severity.WARNING,
            SWAPPABLE,
            f"This labeling holds about {best['mass']:.0%} of the posterior mass; to "
            f"{rival['relabeling']} gives one that holds {rival['mass']:.0%}. {ANCHOR}",
            {"mass": best["mass"], "rival": rival["relabeling"]},
        )


def name_relabelings(ratings: Ratings, families: list[Family]) -> str:
    """Say which chains are not in the best labeling, and how they differ from it."""
    return "; ".join(
        f"{name_chains(mode.chains)} "
        + _agreeing(describe(np.argsort(mode.move), ratings.classes), mode.chains)
        for family in families
        for mode in family.modes
        if not mode.is_best
    )


def name_chains(chains: list[int]) -> str:
    """Name chains as users count them, such as "chains 2 and 4"."""
    *first, last = (str(chain + 1) for chain in sorted(chains))
    return f"chains {', '.join(first)} and {last}" if first else f"chain {last}"


def _agreeing(phrase: str, chains: list[int]) -> str:
    if len(chains) > 1:
        return phrase
    return phrase.replace("swap c", "swaps c").replace("rotate c", "rotates c")
