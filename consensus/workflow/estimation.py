"""Running an engine until its result can be trusted, or it is clear that it can't."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.diagnostics import labeling, modes
from consensus.diagnostics.masses import Masses
from consensus.diagnostics.sampler import (
    ESS,
    REPORTED_ESS,
    Mixing,
    check,
    non_finite_finding,
    not_finite,
)
from consensus.diagnostics.summary import Diagnostics
from consensus.engines import em
from consensus.engines.chain import HalfMeans, pooled_estimates
from consensus.engines.choice import sampler_for
from consensus.engines.posterior import Posterior
from consensus.engines.sampler import Sampler
from consensus.engines.settings import MOST_DRAWS, Settings
from consensus.errors import FitWarning
from consensus.findings import Finding, Severity
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Point, select, stacked
from consensus.numerics.kernels import generator
from consensus.recalibration import monte_carlo
from consensus.recalibration.stage import SecondStage

log = logging.getLogger(__name__)

MOST_MOVES = 3

Starter = Callable[[Generator], Point]


class Estimate(NamedTuple):
    """An engine's result, with what the model itself says of each distinct item."""

    posterior: Posterior
    estimates: np.ndarray
    diagnostics: Diagnostics


def estimate(
    model: BoundModel,
    settings: Settings,
    cores: int,
    warm_start: Starter | None = None,
    stage: SecondStage | None = None,
    *,
    announce: bool = True,
) -> Estimate:
    """Fit a model by the method of the settings, from their seed.

    A `warm_start` draws starts that are near the posterior, for a sampler.
    If a second `stage` is to follow, it is judged by what that would report.
    """
    if announce:
        name, method = model.model.name, settings.method
        log.info("Fitting the %s model by %s, seed %d.", name, method, settings.seed)
    rng = generator(settings.seed)
    if kind := sampler_for(settings.method):
        return _sample(kind, model, settings, cores, rng, warm_start, stage)
    return _optimise(model, settings, rng)


def warn_if_failed(diagnostics: Diagnostics) -> None:
    """Warn the caller of a public function, if the checks failed."""
    if not diagnostics.ok:
        message = f"The checks failed. {diagnostics.problems[0]}"
        warnings.warn(message, FitWarning, stacklevel=3)


def _sample(
    kind: type[Sampler],
    model: Any,
    settings: Settings,
    cores: int,
    rng: Generator,
    warm_start: Starter | None,
    stage: SecondStage | None,
) -> Estimate:
    """Run the chains; move those in a wrong labeling; go on if they are too short."""
    is_brief = stage and not settings.draws
    length = kind.brief_length(model) if is_brief else kind.default_length(model)
    warmup = length.warmup if settings.warmup is None else settings.warmup
    if warm_start and settings.warmup is None:
        warmup = round(kind.warm_share * warmup)
    draws = settings.draws or length.draws
    enough = settings.draws or min(length.enough, MOST_DRAWS // settings.chains)
    kind.check_length(model, draws)
    start = warm_start or partial(kind.first_start, model, settings.init)
    begin = partial(kind, model, warmup=warmup, cores=cores, rng=rng)
    sampler = begin([start(rng) for _ in range(settings.chains)])
    first = stacked([chain.end for chain in sampler.chains], model.precision)
    moves: list[Finding] = []
    while True:
        posterior = None  # A large one must be freed before the next is made.
        if stage:
            stage.forget()
        sampler.run(draws)
        posterior = Posterior.of_chains(sampler.chains, first)
        reported, families = _survey(sampler, posterior, stage, rng)
        may_move = settings.relabel and len(moves) < MOST_MOVES
        if may_move and (which := labeling.name_relabelings(model.ratings, families)):
            moves.append(_relabeled(f"At first {which}.", "They were moved to"))
            sampler = begin(_moved_starts(sampler, families, rng))
            continue
        checks = check(sampler, families, reported)
        if not (draws := _draws_needed(checks, draws, enough, length.telling)):
            break
        log.info("The checks ask for more: going on to %d draws a chain.", draws)
        sampler = sampler.mended()
    return Estimate(
        posterior,
        pooled_estimates(sampler.chains),
        replace(checks, findings=moves + checks.findings),
    )


def _survey(
    sampler: Sampler, posterior: Posterior, stage: SecondStage | None, rng: Generator
) -> tuple[Mixing | None, list[modes.Family]]:
    """Compare the chains in what a second stage reports, and sort them into modes."""
    model, chains, reported = sampler.model, sampler.chains, None
    if not isinstance(model, LatentClass) or not_finite(sampler):
        return None, []
    if stage:
        reported = monte_carlo.mixing(stage.after(posterior)[0], HalfMeans(chains))
    if not model.can_relabel:
        return reported, []
    return reported, modes.survey(model, chains, rng, reported and reported.agree)


def _moved_starts(
    sampler: Sampler, families: list[modes.Family], rng: Generator
) -> list:
    model, starts = sampler.model, [chain.end for chain in sampler.chains]
    for mode in (mode for f in families for mode in f.modes if not mode.is_best):
        for number in mode.chains:
            own = sampler.chains[number].estimates.astype(float)
            starts[number] = model.start_from(model.relabeled(own, mode.move), rng)
    return starts


def _draws_needed(checks: Diagnostics, draws: int, enough: int, telling: int) -> int:
    """Return the length to go on to; 0 if more draws are not needed, or are no cure."""
    if checks.ok or checks.min_ess_bulk is None or draws >= enough:
        return 0
    is_reported = checks.monte_carlo_error is not None
    shortfall = (REPORTED_ESS if is_reported else ESS) / checks.min_ess_bulk
    is_hopeless = is_reported and draws * max(shortfall, 2) > enough
    if is_hopeless or (checks.modes or 1) > 1:
        return max(telling, 2 * draws) if draws < telling else 0
    wanted = round(draws * min(1.3 * shortfall, 8))
    return max(min(wanted, enough), 2 * draws)


def _optimise(model: Any, settings: Settings, rng: Generator) -> Estimate:
    """Run EM, and again from the labeling with most mass if it ended in another."""
    use_prior = settings.method == "map"

    def climb(probabilities: np.ndarray) -> tuple[em.Optimum, Posterior, np.ndarray]:
        start = model.em_start(probabilities, use_prior=use_prior)
        optimum = em.optimise(
            model.em_steps(start, use_prior=use_prior),
            max_iter=settings.max_iter,
            enough=settings.tol * model.ratings.n_ratings,
        )
        posterior = Posterior.of_optimum(model, optimum.point, optimum.objective)
        return optimum, posterior, model.score(select(optimum.point, None)).estimates

    start = model.vote
    if settings.init != "data":
        start = model.score(select(model.start(settings.init, rng), None)).estimates
    optimum, posterior, probabilities = climb(start)

    findings = []
    if broken := [n for n, a in posterior.mean.items() if not np.isfinite(a).all()]:
        findings.append(non_finite_finding(broken))
    elif settings.relabel:
        move = Masses.at(model, select(posterior.pooled(), 0), probabilities).best
        if (name := modes.describe(move, model.ratings.classes)) != "none":
            findings.append(_relabeled(f"EM had to {name}.", "It went on from"))
            optimum, posterior, probabilities = climb(
                model.relabeled(probabilities, move)
            )
    if not optimum.converged:
        message = f"EM stopped short, at its limit of {optimum.steps:,} steps."
        advice = "Raise max_iter, or tol."
        findings.append(Finding("not-converged", Severity.FAILURE, message, advice))
    checks = Diagnostics(settings.method, findings, iterations=optimum.steps)
    return Estimate(posterior, probabilities, checks)


def _relabeled(message: str, remedy: str) -> Finding:
    advice = f"{remedy} the labeling with most mass."
    return Finding("relabeled", Severity.NOTE, message, advice)
