"""Findings that follow from a finished fit: its gold items, and its doubts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, xlogy

from consensus.diagnostics import families
from consensus.diagnostics.correlation import cannot_show
from consensus.findings import Finding, Severity
from consensus.models.base.latent_class import LatentClass
from consensus.ratings import Ratings
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.mixture import Recalibration
from consensus.results.gold_check import GoldCheck
from consensus.results.labelling import Labelling

SURPRISING = 0.01  # a chance this small is not put down to luck
MATTERS = 0.03  # a smaller shortfall in accuracy is not worth a warning
USEFUL = 0.7  # the share of right labels below which they are poor
# Findings that add nothing beside another.
SUPERSEDED_BY = {
    "too-many-parameters": "unidentified",
    "dependent-raters": "copied-raters",
}

POINT_ESTIMATE = Finding(
    "point-estimate",
    Severity.CAUTION,
    "This is a quick best guess, with no margins of error.",
    "Raters with few ratings may look far better or worse than they are. Run it again "
    'with the method "auto" before you judge anyone.',
)
LOCAL_OPTIMUM = Finding(
    "local-optimum",
    Severity.CAUTION,
    "With random effects, quite different answers can fit about equally well.",
    'This is the one nearest the vote. Try init "prior" with several seeds, or the '
    'method "auto", whose intervals and checks take in the others.',
)


def without_superseded(found: list[Finding]) -> list[Finding]:
    """Leave out each finding that another one says better."""
    codes = {finding.code for finding in found}
    return [f for f in found if SUPERSEDED_BY.get(f.code) not in codes]


def against_gold(
    gold: GoldCheck, ratings: Ratings, dependence: Dependence
) -> Iterator[Finding]:
    """Say if held-out gold items show the labels too sure, or beaten by a vote."""

    def falls_short_of(rate: float) -> bool:
        chance = bdtr(round(gold.accuracy * gold.items), gold.items, min(rate, 1))
        return gold.accuracy < rate - MATTERS and chance < SURPRISING

    if falls_short_of(gold.confidence) or _loses_too_much(gold, ratings):
        advice = "Check that the gold answers are right, and have more items rated."
        if dependence.basis == "ignored" and ratings.answers_are_classes:
            advice = 'Run it again with dependence "estimate".'
        yield Finding(
            "overconfident",
            Severity.WARNING,
            f"The labels are too sure of themselves: on gold items they claim "
            f"{gold.confidence:.1%} and get {gold.accuracy:.1%} right.",
            f"Do not take their probabilities at face value. {advice}",
            {"claimed": gold.confidence, "accuracy": gold.accuracy},
        )
    if falls_short_of(gold.vote_accuracy):
        yield Finding(
            "vote-better",
            Severity.WARNING,
            f"A majority vote does better on gold items: {gold.vote_accuracy:.0%} "
            f"right, against {gold.accuracy:.0%}.",
            'Use the vote for now, and try another model, such as "one-coin".',
            {"vote_accuracy": gold.vote_accuracy, "accuracy": gold.accuracy},
        )


def _loses_too_much(gold: GoldCheck, ratings: Ratings) -> bool:
    """Tell whether the log loss is beyond what the probabilities themselves allow.

    That catches a few mistakes that were called impossible. The chance of such a loss
    is at most Chernoff's bound.
    """
    chances = np.maximum(gold.probabilities.to_numpy(), 1e-12)
    counts = ratings.counts[ratings.is_gold]
    expected = -counts @ xlogy(chances, chances).sum(1) / gold.items
    log_bound = min(
        counts @ np.log((chances ** (1 - tilt)).sum(1))
        - tilt * gold.items * gold.log_loss
        for tilt in np.geomspace(0.01, 1, 12)
    )
    return gold.log_loss > expected + MATTERS and log_bound < np.log(SURPRISING)


def selected_gold(recalibration: Recalibration) -> Iterator[Finding]:
    """Say if the gold items were taken to be no fair sample."""
    if (chance := recalibration.chance(selected=True)) > 0.5:
        yield Finding(
            "selected-gold",
            Severity.NOTE,
            "The gold items do not look like a random sample.",
            "So they were not used to judge how common each class is. Gold items "
            "chosen at random would narrow the intervals more.",
            {"probability": chance},
        )


def allowed_for(misfits: list[Finding]) -> list[Finding]:
    """Say what misfits of the rating model mean for recalibrated results."""
    message = "{} That is usual, and the results allow for it."
    return [
        replace(misfit, message=message.format(misfit.message)) for misfit in misfits
    ]


def unallowed_for(misfits: list[Finding], model: LatentClass) -> list[Finding]:
    """Say what misfits mean for a model taken as it is, or that none could show."""
    if not (model.ratings.answers_are_classes and model.is_independent):
        return misfits
    remedy = 'Run it again with dependence "estimate"'
    if not misfits and cannot_show(model.patterns):
        message = "With so few ratings an item, the model's checks could hardly fail."
        advice = (
            "If raters make the same mistakes, its probabilities and intervals are too "
            f"sure. {remedy}, or add gold items or raters. If you know which raters "
            f"share a mechanism, make them a family in {families.MODEL}."
        )
        return [Finding("saturated", Severity.CAUTION, message, advice)]
    advice = (
        "As they stand, the probabilities and intervals are too sure; dependence "
        '"estimate" would widen them.'
    )
    return [replace(misfit, advice=f"{misfit.advice} {advice}") for misfit in misfits]


def unrepaired(found: Iterable[Finding], model: LatentClass) -> Iterator[Finding]:
    """Pass on a design's faults; advise a family for copies that have none."""
    for finding in found:
        if finding.code != "copied-raters":
            yield finding
            continue
        sets = finding.details["sets"]
        if not all(families.is_declared(model, names) for names in sets):
            likely = families.likely_families(model, sets)
            advice = (
                f"{families.remedy(likely)} Or name no model, to count each as one."
            )
            details = finding.details | {"families": likely}
            yield replace(finding, advice=advice, details=details)


def doubtful_labels(labelling: Labelling) -> Iterator[Finding]:
    """Say if many of the labels are expected to be wrong."""
    if (right := expected_right(labelling)) and right < USEFUL:
        yield Finding(
            "uncertain-labels",
            Severity.WARNING,
            f"The ratings leave much in doubt: expect {1 - right:.0%} of the labels "
            "to be wrong.",
            "Collect more ratings, or clarify the classes that raters mix up.",
            {"expected_accuracy": right},
        )


def expected_right(labelling: Labelling) -> float | None:
    """Return the share of labels that should be right, gold aside; None if all are."""
    weights = labelling.ratings.counts * ~labelling.ratings.is_gold
    if not weights.any():
        return None
    return float(np.average(labelling.labels["probability"], weights=weights))
