"""Checking finished chains, and saying what to do about each failure."""

from dataclasses import replace
from typing import Any

import numpy as np

from consensus.diagnostics import convergence
from consensus.diagnostics.modes import Family, describe
from consensus.diagnostics.verdict import Diagnostics
from consensus.engines.chain import Chain
from consensus.engines.problem import Problem

SPLIT_RHAT, RANK_RHAT, ESS, E_FMI = 1.1, 1.05, 400, 0.2
TREE_DEPTH = 10  # Stan's limit
WANDERING = 0.1  # share of draws in another labeling than their chain's

LONGER = "Ask for more draws and warm-up."
ANCHOR = "Add gold items, or use a prior that favours right ratings."
NO_HMC = 'Use the method "gibbs", or a stronger prior.'


def check(
    problem: Problem, method: str, chains: list[Chain], families: list[Family]
) -> Diagnostics:
    """Run every check of the sampler."""
    problems, notes = _mode_findings(problem, families)
    draws = check_draws(
        method,
        _split_rhats(problem, chains),
        np.stack([chain.tally.trace.T for chain in chains], axis=1),
        [chain.statistics for chain in chains if chain.statistics],
        # Longer chains cure none of what several modes cause.
        advice="The modes explain this." if problems else LONGER,
    )
    return replace(
        draws,
        problems=problems + draws.problems,
        notes=notes + draws.notes,
        modes=sum(len(family.modes) for family in families),
        relabelings=families[0].relabelings(problem.ratings.classes),
    )


def check_draws(
    method: str,
    split: np.ndarray,
    traces: np.ndarray,
    statistics: list[dict[str, np.ndarray]],
    advice: str = LONGER,
    hmc_advice: str = NO_HMC,
) -> Diagnostics:
    """Run the checks that suit any model.

    `split` is every parameter's split R-hat, `traces` the monitored set with the log
    density last, and `statistics` each HMC chain's record of its transitions.
    """
    varying = np.ptp(traces, axis=(1, 2)) > 1e-12
    varying[-1] = True
    rank, bulk, tail = convergence.rank_diagnostics(traces[varying])
    flagged = int((split > SPLIT_RHAT).sum())
    reports = [_transitions(chain) for chain in statistics]

    problems: list[str] = []
    notes: list[str] = []
    if flagged:
        problems.append(
            f"Split R-hat is above {SPLIT_RHAT} for {flagged:,} of {len(split):,} "
            f"parameters (largest {split.max():.2f}): the chains disagree. {advice}"
        )
    elif rank.max() > RANK_RHAT:
        problems.append(
            f"Rank R-hat is {rank.max():.3f}, above {RANK_RHAT}: the chains have not "
            f"settled. {advice}"
        )
    if bulk.min() < ESS:
        problems.append(
            f"The draws are worth only {bulk.min():,.0f} independent ones, and {ESS} "
            f"are needed. {advice}"
        )
    elif tail.min() < ESS:
        notes.append(
            f"The tails have only {tail.min():,.0f} effective draws, so the ends of "
            "intervals are rough. More draws would sharpen them."
        )
    hmc_problems, hmc_notes = _hmc_findings(reports, hmc_advice)
    return Diagnostics(
        method,
        problems + hmc_problems,
        notes + hmc_notes,
        parameters=len(split),
        flagged=flagged,
        max_split_rhat=float(split.max()),
        max_rank_rhat=float(rank.max()),
        min_ess_bulk=float(bulk.min()),
        min_ess_tail=float(tail.min()),
        chains=reports,
    )


def name_relabelings(problem: Problem, families: list[Family]) -> str:
    """Say which chains are not in the best labeling, and how they differ from it."""
    return "; ".join(
        f"{name_chains(mode.chains)} "
        + _agreeing(
            describe(np.argsort(mode.move), problem.ratings.classes), mode.chains
        )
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


def _split_rhats(problem: Problem, chains: list[Chain]) -> np.ndarray:
    """Return split R-hat for prevalences, confusion entries and a model's extras."""
    groups, raters, classes, _ = problem.patterns.shape
    half = chains[0].draws // 2
    halves = [sums for chain in chains for sums in chain.tally.sums[:2]]
    means = np.array([sums[0] for sums in halves]) / half
    variances = np.array([sums[1] for sums in halves]) / half - means**2
    rhats = convergence.rhat_of_moments(means, variances.clip(0), half)
    found = [rhats[: groups * classes], rhats[groups * classes + raters :]]
    for name in problem.model.checked_extras:
        draws = np.stack(
            [chain.extras[name].reshape(chain.draws, -1) for chain in chains]
        )
        found.append(convergence.split_rhat(draws.transpose(2, 0, 1)))
    return np.concatenate(found)


def _mode_findings(
    problem: Problem, families: list[Family]
) -> tuple[list[str], list[str]]:
    problems: list[str] = []
    notes: list[str] = []
    if len(families) > 1:
        groups = [
            [c for mode in family.modes for c in mode.chains] for family in families
        ]
        problems.append(
            f"The chains found {len(families)} answers that really differ, and are no "
            f"mere relabelings ({' | '.join(map(name_chains, groups))}; the first fits "
            "best). The results average over them. Add gold items, merge classes that "
            'raters cannot tell apart, or try a simpler model such as "one-coin".'
        )
    if relabeled := name_relabelings(problem, families):
        mixed = any(len(family.modes) > 1 for family in families)
        (problems if mixed else notes).append(
            f"Against the labeling with most mass, {relabeled}. "
            + ("The results average over these, so do not use them. " * mixed)
            + 'Let the chains be relabeled, or start them with init "data".'
        )
    masses = families[0].masses
    if masses.wandering > WANDERING:
        (problems if masses.is_symmetric else notes).append(
            "The chains wander between labelings of the classes, and the results "
            f"average over them: the ratings say too little. {ANCHOR}"
        )
    elif masses.is_symmetric and problem.ratings.n_gold < problem.ratings.n_items:
        notes.append(
            "Under this prior every relabeling of the classes has the same mass; the "
            f"one nearest the vote counts as best. {ANCHOR}"
        )
    elif not problems:
        best = families[0].relabelings(problem.ratings.classes)
        if best[0]["mass"] < 0.9:
            notes.append(
                f"This labeling of the classes holds about {best[0]['mass']:.0%} of "
                f"the posterior mass; to {best[1]['relabeling']} gives one that holds "
                f"{best[1]['mass']:.0%}. {ANCHOR}"
            )
    return problems, notes


def _transitions(statistics: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        "divergences": int(statistics["diverging"].sum()),
        "max_tree_depth": int(statistics["tree_depth"].max()),
        "depth_limit_hits": int((statistics["tree_depth"] >= TREE_DEPTH).sum()),
        "e_fmi": convergence.energy_fraction(statistics["energy"]),
        "acceptance": float(statistics["acceptance_rate"].mean()),
        "step_size": float(statistics["step_size"][-1]),
    }


def _hmc_findings(
    reports: list[dict[str, Any]], advice: str
) -> tuple[list[str], list[str]]:
    def where(fails: list[bool]) -> str:
        return name_chains(np.flatnonzero(fails).tolist()) if any(fails) else ""

    problems, notes = [], []
    if chains := where([report["divergences"] > 0 for report in reports]):
        problems.append(
            f"{sum(report['divergences'] for report in reports)} transitions diverged "
            f"in {chains}, so HMC may have missed part of the posterior. {advice}"
        )
    if chains := where([report["e_fmi"] < E_FMI for report in reports]):
        problems.append(
            f"E-FMI is below {E_FMI} in {chains}: HMC is slow to reach the tails. "
            + advice
        )
    if chains := where([report["depth_limit_hits"] > 0 for report in reports]):
        notes.append(
            f"HMC hit its limit on tree depth in {chains}. That costs time, not "
            "correctness; a longer warm-up may help."
        )
    if chains := where([report["acceptance"] < 0.7 for report in reports]):
        notes.append(
            f"The mean acceptance statistic is below 0.7 in {chains}: the step size is "
            "poorly tuned. Ask for a longer warm-up."
        )
    return problems, notes
