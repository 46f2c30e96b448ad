"""Checking a sampler's chains, and saying what to do about each failure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from consensus.diagnostics import convergence
from consensus.diagnostics.labeling import labeling_findings, name_chains
from consensus.diagnostics.modes import Family
from consensus.diagnostics.summary import Diagnostics
from consensus.engines.chain import Chain
from consensus.engines.sampler import Sampler
from consensus.findings import Finding, Severity, gravest
from consensus.models.base.capabilities import SupportsGibbs
from consensus.models.base.variables import runs
from consensus.wording import listed

SPLIT_RHAT, RANK_RHAT, ESS, E_FMI = 1.1, 1.05, 400, 0.2
# For a recalibration's results, which no interval's ends are read from: their Monte
# Carlo error is then a tenth of their sd, or 3% of the width of a 90% interval.
REPORTED_ESS = 100
TREE_DEPTH = 10  # Stan's limit
MORE_DRAWS = "Ask for more draws and warm-up."
FOLLOWS = "That follows from the failure above."
MORE_EVIDENCE = (
    "The ratings may hardly show what some class is: add gold items, or merge rare "
    "classes. More draws can help too."
)


class Mixing(NamedTuple):
    """How well chains agree.

    Attributes
    ----------
    split : dict of ndarray
        Split R-hats, by variable.
    rank, bulk, tail : float
        The worst rank R-hat, bulk ESS and tail ESS of the monitored set.
    error : float or None
        Set if these are of a recalibration's results; see `Diagnostics`.
    """

    split: dict[str, np.ndarray]
    rank: float
    bulk: float
    tail: float
    error: float | None = None

    @classmethod
    def of(cls, split: dict[str, np.ndarray], traces: np.ndarray) -> "Mixing":
        """Work out the rest from the monitored set's traces."""
        rank, bulk, tail = convergence.rank_diagnostics(traces)
        return cls(split, rank.max(), bulk.min(), tail.min())

    @property
    def agree(self) -> bool:
        """Whether all that was measured passes."""
        return not any(_convergence_findings(self, ""))


def check(
    sampler: Sampler, families: list[Family], reported: Mixing | None = None
) -> Diagnostics:
    """Run every check. `families` is empty if the model has no classes to relabel.

    If other figures than the model's variables are `reported`, they are judged instead.
    """
    model, chains = sampler.model, sampler.chains
    if broken := not_finite(sampler):
        return Diagnostics(sampler.method, [broken])
    findings = list(labeling_findings(model.ratings, families)) if families else []
    advice = MORE_EVIDENCE if reported else MORE_DRAWS
    if gravest(findings) == Severity.FAILURE:
        advice = FOLLOWS  # and longer chains would cure none of it
    remedy = "Ask for a longer warm-up, or add ratings or gold items."
    if isinstance(model, SupportsGibbs):
        remedy = 'Use the method "gibbs", or a stronger prior.'

    if (mixing := reported) is None:
        split = _split_rhats(chains)
        findings += _ridge_findings(
            {n: float(split.pop(n).max()) for n in model.confounded}
        )
        mixing = Mixing.of(split, np.stack([c.trace.T for c in chains], axis=1))
    records = [chain.statistics for chain in chains]
    return replace(
        judge(sampler.method, findings, mixing, records, advice, remedy),
        modes=sum(len(family.modes) for family in families) or None,
        relabelings=families[0].relabelings(model.ratings.classes) if families else [],
    )


def judge(
    method: str,
    findings: list[Finding],
    mixing: Mixing,
    records: list[dict[str, np.ndarray]],
    advice: str,
    remedy: str,
) -> Diagnostics:
    """Add what the chains' mixing and each one's record show.

    `advice` is for chains that have not converged, and `remedy` for HMC's troubles.
    """
    reports = [_transitions(record) for record in records if "diverging" in record]
    every = np.concatenate(list(mixing.split.values()), axis=None)
    return Diagnostics(
        method,
        [
            *findings,
            *_convergence_findings(mixing, advice),
            *_hmc_findings(reports, remedy),
        ],
        parameters=len(every),
        flagged=int((every > SPLIT_RHAT).sum()),
        max_split_rhat=float(every.max()),
        max_rank_rhat=float(mixing.rank),
        min_ess_bulk=float(mixing.bulk),
        min_ess_tail=float(mixing.tail),
        chains=reports,
        monte_carlo_error=mixing.error and float(mixing.error),
    )


def not_finite(sampler: Sampler) -> Finding | None:
    """Name the variables with any draw that is NaN or infinite, if there are some."""
    chains = sampler.chains
    sound = np.all([chain.is_finite for chain in chains], axis=0)
    names = [n for n, ok in sampler.model.layout.split(sound).items() if not ok.all()]
    if not all(np.isfinite(chain.log_density) for chain in chains):
        names.append("log density")
    return non_finite_finding(names) if names else None


def non_finite_finding(names: list[str]) -> Finding:
    """Say that some variables are NaN or infinite."""
    return Finding(
        "not-finite",
        Severity.FAILURE,
        f"Some values of {listed(names)} are not finite numbers.",
        "Look for extreme weights in the priors, or try another method.",
        {"variables": names},
    )


def _split_rhats(chains: list[Chain]) -> dict[str, np.ndarray]:
    """Return the split R-hat of each variable that is not derived from the others."""
    model = chains[0].model
    rhats, draws = np.empty(model.layout.size), chains[0].draws // 2
    for span in runs(len(rhats), 4 * len(chains)):
        halves = [chain.moments(half, span) for chain in chains for half in (0, 1)]
        means, variances = np.stack(halves, axis=1)
        rhats[span] = convergence.rhat_of_moments(means, variances, draws)
    return {
        n: a for n, a in model.layout.split(rhats).items() if n not in model.derived
    }


def _convergence_findings(mixing: Mixing, advice: str) -> Iterator[Finding]:
    split, rank, bulk, tail, error = mixing
    needed = ESS if error is None else REPORTED_ESS
    flagged = {name: int((a > SPLIT_RHAT).sum()) for name, a in split.items()}
    if names := [name for name, number in flagged.items() if number]:
        largest = float(max(rhats.max(initial=1) for rhats in split.values()))
        yield Finding(
            "split-rhat",
            Severity.FAILURE,
            f"The sampler's separate runs disagree on {sum(flagged.values()):,} of "
            f"{sum(a.size for a in split.values()):,} figures, in {', '.join(names)} "
            f"(split R-hat is up to {largest:.2f}; the limit is {SPLIT_RHAT}).",
            advice,
            {"variables": names, "rhat": largest},
        )
    elif rank > RANK_RHAT:
        yield Finding(
            "rank-rhat",
            Severity.FAILURE,
            f"Rank R-hat is {rank:.3f}, above {RANK_RHAT}: the chains have not "
            "settled.",
            advice,
            {"rhat": float(rank)},
        )
    if bulk < needed:
        yield Finding(
            "low-ess",
            Severity.FAILURE,
            f"The draws are worth only {bulk:,.0f} independent ones, and {needed} are "
            "needed.",
            advice,
            {"ess": float(bulk)},
        )
    elif tail < needed:
        yield Finding(
            "low-tail-ess",
            Severity.NOTE,
            f"The tails have only {tail:,.0f} effective draws, so the ends of "
            "intervals are rough.",
            "More draws would sharpen them.",
            {"ess": float(tail)},
        )


def _ridge_findings(rhats: dict[str, float]) -> Iterator[Finding]:
    if slow := {name: rhat for name, rhat in rhats.items() if rhat > SPLIT_RHAT}:
        yield Finding(
            "slow-hyperparameters",
            Severity.NOTE,
            f"The draws of {listed(slow)} have not settled (split R-hat "
            f"{max(slow.values()):.2f}).",
            "They only trade off against each other, so no table depends on that.",
            {"rhat": slow},
        )


def _transitions(statistics: dict[str, np.ndarray]) -> dict[str, Any]:
    """Sum up one chain's record. Another sampler's may have only its divergences."""
    report: dict[str, Any] = {"divergences": int(statistics["diverging"].sum())}
    if (depth := statistics.get("tree_depth")) is not None:
        report["max_tree_depth"] = int(depth.max())
        report["depth_limit_hits"] = int((depth >= TREE_DEPTH).sum())
    if "energy" in statistics:
        report["e_fmi"] = convergence.energy_fraction(statistics["energy"])
    if "acceptance_rate" in statistics:
        report["acceptance"] = float(statistics["acceptance_rate"].mean())
    if "step_size" in statistics:
        report["step_size"] = float(statistics["step_size"][-1])
    return report


def _hmc_findings(reports: list[dict[str, Any]], remedy: str) -> Iterator[Finding]:
    def found(
        code: str, severity: Severity, fails: list[bool], message: str, advice: str
    ) -> Iterator[Finding]:
        if chains := np.flatnonzero(fails).tolist():
            message = message.format(name_chains(chains))
            details = {"chains": [chain + 1 for chain in chains]}
            yield Finding(code, severity, message, advice, details)

    yield from found(
        "divergences",
        Severity.FAILURE,
        [report["divergences"] > 0 for report in reports],
        f"{sum(report['divergences'] for report in reports)} transitions diverged in "
        "{}, so HMC may have missed part of the posterior.",
        remedy,
    )
    yield from found(
        "low-e-fmi",
        Severity.FAILURE,
        [not report.get("e_fmi", 1) >= E_FMI for report in reports],
        f"E-FMI is below {E_FMI} in {{}}: HMC is slow to reach the tails.",
        remedy,
    )
    yield from found(
        "tree-depth",
        Severity.NOTE,
        [report.get("depth_limit_hits", 0) > 0 for report in reports],
        "HMC hit its limit on tree depth in {}.",
        "That costs time, not correctness; a longer warm-up may help.",
    )
    yield from found(
        "low-acceptance",
        Severity.NOTE,
        [report.get("acceptance", 1) < 0.7 for report in reports],
        "The mean acceptance statistic is below 0.7 in {}: the step size is poorly "
        "tuned.",
        "Ask for a longer warm-up.",
    )
