"""`diagnose`: our checks of a sampler, on draws that were made elsewhere."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from consensus.diagnostics import convergence
from consensus.diagnostics.labeling import name_chains
from consensus.diagnostics.masses import best_move
from consensus.diagnostics.sampler import (
    FOLLOWS,
    MORE_DRAWS,
    SPLIT_RHAT,
    Mixing,
    judge,
    non_finite_finding,
)
from consensus.diagnostics.summary import Diagnostics
from consensus.errors import InputError
from consensus.findings import Finding, Severity

Arrays = dict[str, np.ndarray]

FEWEST_DRAWS = 8
MONITORED = 200  # entries of each variable whose effective draws are counted


def diagnose(draws: Any) -> Diagnostics:
    """Check draws from any sampler, as a fit's are checked.

    Every entry of every variable gets a split R-hat. Rank R-hat and effective draws are
    worked out for the log density, and for each variable's 200 worst entries.

    Parameters
    ----------
    draws : CmdStanMCMC, DataTree, InferenceData, Dataset or mapping
        A CmdStanPy fit; ArviZ's groups, with ``posterior`` and perhaps
        ``sample_stats``; or arrays by name, each by (chain, draw, ...).

    Returns
    -------
    Diagnostics
        It prints in plain words. If there is a variable ``confusion``, by (rater,
        class, rating), chains that have swapped classes are named.

    Raises
    ------
    InputError
        If there are no draws in it, or too few.
    """
    variables, statistics = _arrays(draws)
    shapes = {values.shape[:2] for values in variables.values()}
    if len(shapes) != 1 or len(outer := shapes.pop()) < 2 or outer[1] < FEWEST_DRAWS:
        raise InputError(
            "Every variable must be by (chain, draw, ...), with the same chains and at "
            f"least {FEWEST_DRAWS} draws in each."
        )
    method = "hmc" if "diverging" in statistics else "mcmc"
    if broken := [name for name, a in variables.items() if not np.isfinite(a).all()]:
        return Diagnostics(method, [non_finite_finding(broken)])

    split, monitored = {}, [statistics["lp"][None]] if "lp" in statistics else []
    for name, values in variables.items():
        traces = np.moveaxis(values.reshape(*outer, -1), 2, 0)
        split[name] = convergence.split_rhat(traces)
        monitored.append(traces[np.argsort(-split[name])[:MONITORED]])
    records = [
        {n: a[chain] for n, a in statistics.items()} for chain in range(outer[0])
    ]
    findings: list[Finding] = []
    if "confusion" in split and split["confusion"].max() > SPLIT_RHAT:
        findings += _label_switching(variables["confusion"])
    advice = FOLLOWS if findings else MORE_DRAWS
    remedy = "Take smaller steps, or reparameterise the model."
    mixing = Mixing.of(split, np.concatenate(monitored))
    return judge(method, findings, mixing, records, advice, remedy)


def _arrays(draws: Any) -> tuple[Arrays, Arrays]:
    """Return the variables and the sampler's record, each by (chain, draw, ...)."""
    if hasattr(draws, "method_variables"):
        from consensus.engines.stan import STATISTICS  # CmdStanPy is slow to load

        columns = draws.method_variables()
        variables = {
            name: values.reshape(draws.chains, -1, *values.shape[1:])
            for name, values in draws.stan_variables().items()
        }
        record = {STATISTICS[c]: columns[c].T for c in STATISTICS.keys() & columns}
        return _numbers(variables), record
    posterior = getattr(draws, "posterior", draws)
    if not isinstance(posterior, Mapping) or not _numbers(posterior):
        raise InputError(
            "Give a CmdStanPy fit from sample(), an ArviZ tree with a posterior, or "
            "arrays by name. For one of our fits, read fit.diagnostics."
        )
    return _numbers(posterior), _numbers(getattr(draws, "sample_stats", {}))


def _numbers(group: Any) -> Arrays:
    arrays = {}
    for name, values in getattr(group, "data_vars", group).items():
        if {"chain", "draw"} <= set(getattr(values, "dims", ())):
            values = values.transpose("chain", "draw", ...)
        if (array := np.asarray(values)).dtype.kind in "biuf" and array.size:
            arrays[str(name)] = array.astype(float, copy=False)
    return arrays


def _label_switching(confusion: np.ndarray) -> Iterator[Finding]:
    """Name chains that are much nearer the first once their classes are reordered."""
    if confusion.ndim != 5:
        return
    means, swapped = confusion.mean(1), []
    for chain, mean in enumerate(means):
        distance = abs(mean[:, :, None] - means[0][:, None]).sum((0, 3))
        reordered = distance[np.arange(len(distance)), best_move(-distance)]
        if reordered.sum() < distance.trace() / 2:
            swapped.append(chain)
    if swapped:
        yield Finding(
            "label-switching",
            Severity.FAILURE,
            f"The classes are in another order in {name_chains(swapped)} than in "
            "chain 1.",
            "Means over the chains are of no use. Start them all at raters who are "
            "better than chance.",
            {"chains": [chain + 1 for chain in swapped]},
        )
