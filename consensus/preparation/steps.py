"""`Preparation`: what is done to the ratings before the default model sees them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from consensus.diagnostics.tetrads import Pair, dependent_pairs
from consensus.findings import Finding, Severity
from consensus.preparation import copies, pilot, repeats, silence
from consensus.preparation.batches import Batches
from consensus.preparation.descriptions import DESCRIPTIONS
from consensus.ratings import Ratings

CODES = tuple(DESCRIPTIONS)
SAMPLE = 100_000  # ratings, which are enough to judge batches and idlers by
ADVICE = "This model cannot allow for that. The default can: name no model."


@dataclass(frozen=True)
class Preparation:
    """Each way in which some ratings break a latent class model's assumptions.

    Raters are positions. It is true if there is anything to do.

    Attributes
    ----------
    limits : list of int
        By rater, how many ratings of one item count; empty if all do.
    copies : list of list of int
        Sets of raters who count as one.
    rules : list of int
        Raters whose silence is a rating.
    idlers : list of int
        Raters who are left out.
    batches : Batches or None
        How items are sorted into sets that each have their own prevalence.
    dropped : int
        How many of the ratings that it was found from were beyond the `limits`.
    pairs : list of Pair
        Raters who err together, of whom the `copies` are the most alike.
    """

    limits: list[int] = field(default_factory=list)
    copies: list[list[int]] = field(default_factory=list)
    rules: list[int] = field(default_factory=list)
    idlers: list[int] = field(default_factory=list)
    batches: Batches | None = None
    dropped: int = 0
    pairs: list[Pair] = field(default_factory=list)

    @classmethod
    def of(cls, ratings: Ratings) -> "Preparation":
        """Find what some ratings need."""
        return cls.applied_to(ratings)[0]

    @classmethod
    def applied_to(cls, given: Ratings) -> tuple["Preparation", Ratings]:
        """Do `of` and `apply` at once. Each step sees what the earlier ones leave."""
        limits = repeats.limits(given)
        ratings = repeats.thinned(given, limits)
        dropped = given.n_ratings - ratings.n_ratings if limits else 0
        pairs = dependent_pairs(ratings)
        families = copies.find(pairs)
        ratings = copies.merged(ratings, families)
        rules, idlers = silence.single_minded(ratings), []
        if rules and not silence.are_rules(ratings, rules):
            rules, idlers = [], rules
        ratings = _without(silence.with_silence(ratings, rules), idlers)

        sample = ratings.sample(SAMPLE)
        batches, rough = _batches_and_pilot(ratings, sample)
        if not rules and pilot.may_have_idlers(sample):
            rough = rough or pilot.Pilot(sample)
            if more := rough.idlers().tolist():
                idlers += more
                ratings, sample = _without(ratings, more), _without(sample, more)
                batches, _ = _batches_and_pilot(ratings, sample)
        found = cls(limits, families, rules, sorted(idlers), batches, dropped, pairs)
        return found, batches.grouped(ratings) if batches else ratings

    def apply(self, ratings: Ratings) -> Ratings:
        """Return ratings as the model should see them. New raters may follow ours."""
        ratings = copies.merged(repeats.thinned(ratings, self.limits), self.copies)
        ratings = _without(silence.with_silence(ratings, self.rules), self.idlers)
        return self.batches.grouped(ratings) if self.batches else ratings

    def findings(self, ratings: Ratings, *, applied: bool) -> Iterator[Finding]:
        """Say what was found, and either what was done or what would help."""
        severity = Severity.NOTE if applied else Severity.WARNING
        for code, (name, describe) in DESCRIPTIONS.items():
            if found := getattr(self, name):
                message, done, details = describe(found, ratings.raters)
                advice = done if applied else ADVICE
                yield Finding(code, severity, message, advice, details)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, as JSON can hold them."""
        arrays = self.batches and {n: a.tolist() for n, a in vars(self.batches).items()}
        return vars(self) | {"batches": arrays}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Preparation":
        """Undo `to_dict`."""
        lists = record.get("batches")
        batches = lists and Batches(**{n: np.array(a) for n, a in lists.items()})
        pairs = [Pair(*pair) for pair in record["pairs"]]
        return replace(cls(**record), batches=batches, pairs=pairs)

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name, _ in DESCRIPTIONS.values())


def _batches_and_pilot(
    ratings: Ratings, sample: Ratings
) -> tuple[Batches | None, pilot.Pilot | None]:
    """Return batches if their prevalence differs, and any fit that it took to tell."""
    if not (batches := Batches.find(ratings, sample)):
        return None, None
    rough = pilot.Pilot(batches.grouped(sample))
    return batches if rough.batches_differ(len(batches.centres)) else None, rough


def _without(ratings: Ratings, raters: list[int]) -> Ratings:
    return ratings.only(~np.isin(ratings.rater, raters)) if raters else ratings
