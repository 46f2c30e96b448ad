"""From a fitted rating model to a result: as it stands, or recalibrated."""

from dataclasses import replace

from consensus.diagnostics import design
from consensus.engines.settings import Settings
from consensus.findings import Finding
from consensus.models.base.latent_class import LatentClass
from consensus.preparation.steps import Preparation
from consensus.ratings import Ratings
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.stage import SecondStage
from consensus.results import ties
from consensus.results.gold_check import has_enough_gold
from consensus.results.result import Result
from consensus.workflow import validation
from consensus.workflow.estimation import Estimate

# Doubts about what a rating model's classes mean, which gold settles in recalibration.
SETTLED_BY_GOLD = (
    "symmetric-labeling",
    "uncertain-labeling",
    "wandering-labeling",
)


def conclude(
    ratings: Ratings,
    bound: LatentClass,
    estimate: Estimate,
    settings: Settings,
    preparation: Preparation | None = None,
    stage: SecondStage | None = None,
) -> Result:
    """Label the user's items, given the fit of a rating model.

    To be recalibrated, the model should have seen no gold. It must have the user's
    items and classes, in their order, but its raters and groups may be others.
    """
    posterior, own, checks = estimate
    findings: list[Finding] = [
        *(preparation.findings(ratings, applied=True) if preparation else ()),
        *checks.findings,
        *bound.findings(),
        *design.identification(replace(bound.ratings, gold=ratings.gold)),
        *design.small_groups(ratings),
    ]
    dependence = Dependence("ignored" if bound.is_independent else "modelled")
    recalibration, held_out = None, None
    patterns, probabilities = bound.patterns, own
    if settings.dependence == "estimate":
        stage = stage or SecondStage(ratings, bound)
        recalibration, dependence = stage.after(posterior)
        items = recalibration.items
        patterns = items.seen
        probabilities = recalibration.probabilities(items, own[items.pattern])
        if has_enough_gold(ratings):
            held_out = recalibration.held_out()
            findings = [f for f in findings if f.code not in SETTLED_BY_GOLD]
        findings += design.lost_classes(ratings, items.given, probabilities)
    else:
        findings += design.lost_classes(ratings, patterns, probabilities)
        if has_enough_gold(ratings):
            held_out = validation.held_out(bound, settings)

    checks = replace(checks, findings=findings)
    margins = ties.margins(
        bound, patterns, probabilities, posterior, checks, recalibration
    )
    return Result(
        ratings=ratings,
        item_probabilities=probabilities[patterns.of_item],
        tie_margins=margins[patterns.of_item],
        bound=bound,
        settings=settings,
        posterior=posterior,
        diagnostics=checks,
        dependence=dependence,
        recalibration=recalibration,
        held_out=held_out,
        preparation=preparation,
    )
