"""`fit`: from ratings to labels, raters and checks."""

from typing import Any

from consensus import models
from consensus.engines.settings import Settings, cores_to_use, seed_or_new
from consensus.models.base.model import Model
from consensus.readers import read
from consensus.workflow.estimation import warn_if_failed
from consensus.workflow.fit import Fit
from consensus.workflow.pipeline import fit_ratings


def fit(
    ratings: Any,
    model: Model | str | None = None,
    *,
    method: str = "auto",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    cores: int | None = None,
    seed: int | None = None,
    init: str = "data",
    relabel: bool = True,
    dependence: str | None = None,
    interval: float = 0.9,
    max_iter: int = 1000,
    tol: float = 1e-8,
    **reading: Any,
) -> Fit:
    """Find each item's class, how sure that is, and how good each rater is.

    Parameters
    ----------
    ratings : Ratings, path, DataFrame or 2-D array
        Anything that `consensus.read` takes.
    model : Model or str, optional
        "pooled", "dawid-skene", "ordinal", "one-coin", "class-conditional",
        "hierarchical", "mace" or "random-effects", or a model with priors of your own.
        By default "pooled", recalibrated for raters who err together.
    method : {"auto", "hmc", "gibbs", "map", "mle"}
        "auto" gives a full posterior by Gibbs sampling or, for a named model and a
        small problem, by HMC. "map" and "mle" give a point estimate, by EM.
    chains : int, default 4
        How many chains to sample.
    warmup, draws : int, optional
        Iterations a chain. By default they suit the problem, and there are more draws
        if the checks ask for them.
    cores : int, optional
        How many chains run at once; by default one a core. Results don't depend on it.
    seed : int, optional
        By default one is drawn, and recorded in `Fit.settings`.
    init : {"data", "prior", "random"}
        Start about the vote, at draws from the prior, or as Stan does.
    relabel : bool, default True
        Move chains that fall into a relabeling of the classes to the one with most
        mass. Turn it off only to study that failure.
    dependence : {"estimate", "ignore"}, optional
        Whether to recalibrate all results for raters who err together. By default,
        only if no model is named.
    interval : float, default 0.9
        The probability of the equal-tailed intervals.
    max_iter, tol : int and float
        EM stops after `max_iter` steps, or when its objective gains less than `tol`
        for each rating.
    **reading
        Options of `consensus.read`, such as `gold`, `classes`, `positive` and `group`.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If the ratings, the model or an option cannot be used.

    Warns
    -----
    FitWarning
        If the checks fail; `Fit.diagnostics` says why.
    """
    cores, chosen = cores_to_use(cores), models.resolve(model)
    settings = Settings(
        method=method,
        seed=seed_or_new(seed),
        chains=chains,
        warmup=warmup,
        draws=draws,
        init=init,
        relabel=bool(relabel),
        dependence=dependence or ("estimate" if model is None else "ignore"),
        interval=interval,
        max_iter=max_iter,
        tol=tol,
    )
    data = read(ratings, **reading)
    result = fit_ratings(data, chosen, settings, cores, is_named=model is not None)
    warn_if_failed(result.diagnostics)
    return Fit.of(result)
