"""Posterior predictive checks: does the model reproduce the ratings it was given?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import bdtrc

from consensus.diagnostics.families import likely_families, remedy
from consensus.diagnostics.tetrads import Pair
from consensus.engines.posterior import Posterior
from consensus.findings import Finding, Severity, paragraph
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.variables import Point, batches, select
from consensus.numerics.kernels import compiled
from consensus.ratings.names import SILENT
from consensus.ratings.patterns import Patterns
from consensus.wording import quoted

ALARM = 0.005  # the chance that each of the two checks cries wolf, at most
PLAIN = 1 / 3  # a correlation of errors that needs no failed check to bear it out
REPLICATES = 400
MOST_RATINGS = 30_000  # of a random sample of items, for the vote patterns
BUSIEST = 50  # raters whose pairs are checked
SUPPORT = {
    "up to half": "the raters were split, with most votes for",
    "over half": "a narrow majority of the raters chose",
    "over 3/4": "nearly all the raters chose",
    "all": "every rater who answered chose",
}


@dataclass(frozen=True, repr=False)
class PredictiveChecks:
    """Whether the model fits the ratings. It prints in plain words.

    Attributes
    ----------
    votes : DataFrame
        Items by their commonest rating and its support: how many were ``observed``,
        how many are ``expected``, and the replicates' 90% ``lower`` and ``upper``.
    votes_p_value : float
        The share of replicates that are as far from expected as the ratings are.
    pairs : DataFrame
        For pairs of the busiest raters: shared ``items``, the ``observed`` and
        ``expected`` agreement, and its ``p_value``. Those ``flagged`` as dependent come
        first, with what their agreement with the others would lead one to expect.
    pairs_p_value : float
        The least of the model's own p-values for the pairs, times their number.
    families : list of list
        The flagged raters and any declared families, joined where they overlap: what
        to give `consensus.RandomEffects`.
    has_effects : bool
        Whether the model that was checked has random effects already.
    """

    votes: pd.DataFrame
    votes_p_value: float
    pairs: pd.DataFrame
    pairs_p_value: float
    families: list[list]
    has_effects: bool

    @classmethod
    def of(
        cls,
        model: LatentClass,
        posterior: Posterior,
        suspects: list[Pair],
        rng: Generator,
    ) -> "PredictiveChecks":
        """Run both checks. Any pair that is flagged is one of the `suspects`."""
        votes, votes_p_value = _vote_patterns(model, posterior, rng)
        pairs = pair_agreement(model, posterior.mean).sort_values("p_value")
        pairs_p_value = np.min(pairs["p_value"].to_numpy() * len(pairs), initial=1)
        # A fit bends toward a dependent pair, so its misfit shows among the innocent.
        # It can tell that there is one; tetrads tell which.
        guilty = suspects
        if min(votes_p_value, pairs_p_value) >= ALARM:
            guilty = [p for p in suspects if p.is_sure and p.correlation > PLAIN]
        raters = model.ratings.raters
        names = [tuple(raters[sorted(pair[:2])].tolist()) for pair in guilty]
        rows = pd.DataFrame(guilty, columns=Pair._fields)[pairs.columns]
        rows.index = pd.MultiIndex.from_tuples(names, names=pairs.index.names)
        pairs = pairs[~pairs.index.isin(names)].assign(flagged=False)
        if guilty:
            pairs = pd.concat([rows.assign(flagged=True), pairs])
        families = likely_families(model, names) if names else []
        figures = votes, votes_p_value, pairs, float(pairs_p_value)
        return cls(*figures, families, "family" in model.coords)

    @property
    def ok(self) -> bool:
        """Whether neither check found a misfit."""
        return not self.misfits

    @property
    def misfits(self) -> list[Finding]:
        """What each check that failed found."""
        found = []
        if self.votes_p_value < ALARM:
            found.append(self._vote_misfit())
        if self.pairs_p_value < ALARM or self.pairs["flagged"].any():
            found.append(self._pair_misfit())
        if found:
            found[-1] = replace(
                found[-1], advice=f"{found[-1].advice} {self._remedy()}"
            )
        return found

    @property
    def findings(self) -> list[str]:
        """Each misfit, in plain words."""
        return list(map(str, self.misfits))

    def _remedy(self) -> str:
        if self.has_effects and not self.families:
            return "Try other families, or a correlation for each class (by_class)."
        return remedy(self.families)

    def _vote_misfit(self) -> Finding:
        votes = self.votes
        gap = (votes["observed"] - votes["expected"]) / np.sqrt(votes["expected"] + 1)
        rating, support = gap.abs().idxmax()
        observed, expected = votes.loc[rating, support][["observed", "expected"]]
        return Finding(
            "vote-misfit",
            Severity.CAUTION,
            "The ratings show patterns that the model does not explain.",
            f"On {observed:,.0f} of the items checked, {SUPPORT[support]} "
            f"{quoted(rating)}; the model expects that on about {expected:,.0f} items. "
            "The usual cause is that some items are hard for everyone.",
            {"p_value": self.votes_p_value},
        )

    def _pair_misfit(self) -> Finding:
        flagged = self.pairs.index[self.pairs["flagged"]]
        names = [f"{quoted(a)} and {quoted(b)}" for a, b in flagged[:4]]
        names += [f"and {len(flagged) - 4:,} more pairs"] * (len(flagged) > 4)
        who = f"They are {'; '.join(names)}" if names else "The ratings do not show who"
        return Finding(
            "dependent-raters",
            Severity.CAUTION,
            "Some raters agree more than their accuracy explains.",
            f"{who}. They may find the same items hard, but ask "
            "whether they copy, or share a source.",
            {"pairs": list(map(list, flagged)), "families": self.families},
        )

    def __repr__(self) -> str:
        fine = "The model reproduces the vote patterns and the agreement of pairs."
        return paragraph(" ".join(self.findings) or fine)


def _vote_patterns(
    model: LatentClass, posterior: Posterior, rng: Generator
) -> tuple[pd.DataFrame, float]:
    design = model.ratings.sample(MOST_RATINGS).expanded(MOST_RATINGS)
    items, categories = len(design.items), len(design.categories)
    # The last category of labelling rules is their silence, which is no vote.
    answers = design.categories.drop(SILENT, errors="ignore")
    row = design.item.astype(int) * categories

    def tally(rating: np.ndarray) -> np.ndarray:
        votes = np.bincount(row + rating, minlength=items * categories)
        votes = votes.reshape(items, categories)[:, : len(answers)]
        leader, sizes = votes.argmax(1), np.einsum("ic->i", votes)
        share = votes[np.arange(items), leader] / np.maximum(sizes, 1)
        cell = leader * len(SUPPORT) + np.searchsorted([0.5, 0.75, 1 - 1e-9], share)
        return np.bincount(cell[sizes > 0], minlength=len(answers) * len(SUPPORT))

    draws = posterior.pooled(REPLICATES)
    tallies: list[np.ndarray] = []
    while len(tallies) < REPLICATES:
        for batch in batches(draws, len(design.item)):
            tallies += map(tally, model.simulate(batch, design, rng)[1])
    replicates = np.array(tallies[:REPLICATES])
    observed, expected = tally(design.rating), replicates.mean(0)
    distance = (np.vstack([observed, replicates]) - expected) ** 2
    distance = (distance / (replicates.var(0) + 1)).sum(1)
    lower, upper = np.quantile(replicates, [0.05, 0.95], axis=0)
    table = pd.DataFrame(
        {"observed": observed, "expected": expected, "lower": lower, "upper": upper},
        pd.MultiIndex.from_product([answers, pd.Index(list(SUPPORT), name="support")]),
    )
    return table[observed + upper > 0], float(np.mean(distance >= distance[0]))


def pair_agreement(model: LatentClass, mean: Point) -> pd.DataFrame:
    """Compare each pair's agreement with what the classes of their items imply."""
    ratings = model.ratings
    busiest = ratings.busiest(BUSIEST)
    seat = np.full(len(ratings.raters), -1)
    seat[busiest] = np.arange(len(busiest))
    chance = np.ascontiguousarray(model.agreement(mean, busiest))
    classes = model.score(select(mean, None)).estimates
    sums = _pair_sums(model.patterns, seat, classes, chance)

    first, second = np.nonzero(sums[0] >= 10)
    items, observed, expected = sums[:, first, second]
    names = ratings.raters[busiest]
    return pd.DataFrame(
        {
            "items": items.astype(int),
            "observed": observed / items,
            "expected": expected / items,
            "p_value": bdtrc(
                observed - 1, items.astype(int), (expected / items).clip(0, 1)
            ),
        },
        pd.MultiIndex.from_arrays(
            [names[first], names[second]], names=["rater_a", "rater_b"]
        ),
    )


@compiled
def _pair_sums(
    patterns: Patterns, seat: np.ndarray, classes: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Sum shared items, agreements and expected agreements; of repeats, the first."""
    start, cell, categories = patterns.start, patterns.cell, patterns.shape[3]
    sums = np.zeros((3, len(chance), len(chance)))
    answer, present = np.empty((2, len(chance)), np.int64)
    for p, count in enumerate(patterns.copies):
        answer[:] = -1
        for n in range(start[p], start[p + 1]):
            a = seat[cell[n] // categories]
            if a >= 0 and answer[a] < 0:
                answer[a] = cell[n] % categories
        size = 0
        for b in range(len(answer)):
            if answer[b] < 0:
                continue
            present[size] = b
            size += 1
            for a in present[: size - 1]:
                sums[0, a, b] += count
                sums[1, a, b] += count * (answer[a] == answer[b])
                for k in range(classes.shape[1]):
                    sums[2, a, b] += count * classes[p, k] * chance[a, b, k]
    return sums
