"""`fit_normal`: true values, and how good each rater is, from numeric ratings."""

from dataclasses import replace
from typing import Any

from consensus.engines.choice import choose_method
from consensus.engines.settings import Settings, cores_to_use, seed_or_new
from consensus.models.normal import Normal
from consensus.readers import read_numeric
from consensus.workflow.estimation import estimate, warn_if_failed
from consensus.workflow.normal_fit import NormalFit


def fit_normal(
    ratings: Any,
    *,
    shift_sd: float | None = None,
    method: str = "auto",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    cores: int | None = None,
    seed: int | None = None,
    interval: float = 0.9,
    **reading: Any,
) -> NormalFit:
    """Fit rating = bias + scale x (truth + shared error) + noise.

    Each rater has a bias, a scale and a noise, and each item an error that its raters
    share. The priors take their scale from the ratings, so any unit will do.

    Parameters
    ----------
    ratings : path, DataFrame or 2-D array
        Numbers, in any layout that `consensus.read` takes. Some may be missing.
    shift_sd : float, optional
        The prior standard deviation of the raters' mean bias, in the ratings' units.
        Ratings alone cannot tell that shift from one of every truth. By default it is
        0, which centres the biases; with gold values it is wide, and they decide.
    method : {"auto", "gibbs", "hmc"}
        "auto" is Gibbs sampling, which needs no toolchain. "hmc" runs Stan.
    chains : int, default 4
    warmup, draws : int, optional
        A chain's iterations. By default it goes on until the checks pass.
    cores : int, optional
        How many chains run at once; by default one a core. Results don't depend on it.
    seed : int, optional
        By default one is drawn, and recorded in `NormalFit.seed`.
    interval : float, default 0.9
        The probability of the equal-tailed intervals.
    **reading
        Options of `consensus.read`, such as `gold`, known true values by item, and
        `group`, a column whose groups of items are to be compared.

    Returns
    -------
    NormalFit

    Raises
    ------
    InputError
        If the ratings or an option cannot be used.

    Warns
    -----
    FitWarning
        If the checks fail; `NormalFit.diagnostics` says why.
    """
    settings = Settings(
        method=method,
        seed=seed_or_new(seed),
        chains=chains,
        warmup=warmup,
        draws=draws,
        interval=interval,
    )
    cores, model = cores_to_use(cores), Normal(shift_sd)
    bound = model.bind(read_numeric(ratings, **reading))
    settings = replace(settings, method=choose_method(bound, method))
    found = estimate(bound, settings, cores)
    warn_if_failed(found.diagnostics)
    return NormalFit(bound, settings, found.posterior, found.diagnostics)
