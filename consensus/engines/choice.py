"""Which engine runs a model: the one asked for, if the model offers what it needs."""

import logging
import os

from consensus.engines.sampler import Sampler
from consensus.errors import InputError, ToolchainError
from consensus.models.base.capabilities import SupportsEM, SupportsGibbs, SupportsStan
from consensus.models.base.model import BoundModel
from consensus.resources import cache_folder

log = logging.getLogger(__name__)

NEEDS: dict[str, type] = {
    "hmc": SupportsStan,
    "gibbs": SupportsGibbs,
    "map": SupportsEM,
    "mle": SupportsEM,
}
# Where Stan could not be had. That can take minutes to find out, so "auto" asks once.
_without_stan: set[str] = set()


def choose_method(model: BoundModel, asked: str, *, is_named: bool = True) -> str:
    """Return the method to use. "auto" prefers a posterior, by HMC if that is quick.

    For a model that the user did not name, "auto" downloads and builds nothing.
    """
    offered = [method for method, needs in NEEDS.items() if isinstance(model, needs)]
    if asked == "auto":
        if isinstance(model, SupportsStan) and "gibbs" in offered:
            wants_stan = is_named and model.is_quick_in_stan()
            return "hmc" if wants_stan and _has_stan(model) else "gibbs"
        return offered[0]
    if asked not in offered:
        raise InputError(
            f"The {model.model.name} model cannot be fitted by {asked}. "
            f"Choose from {', '.join(offered)}."
        )
    return asked


def sampler_for(method: str) -> type[Sampler] | None:
    """Return a method's sampler, or None if it gives a point estimate."""
    if method == "hmc":
        from consensus.engines.hmc import Hmc  # CmdStanPy is slow to load

        return Hmc
    from consensus.engines.gibbs import Gibbs

    return Gibbs if method == "gibbs" else None


def _has_stan(model: SupportsStan) -> bool:
    """Get the model's program ready; the first time that fails, say why."""
    from consensus.engines.hmc import program_for  # CmdStanPy is slow to load

    place = os.environ.get("CMDSTAN") or str(cache_folder())
    if place not in _without_stan:
        try:
            program_for(model)
        except ToolchainError as error:
            _without_stan.add(place)
            log.warning(
                "Stan is not available, so the same model is fitted by Gibbs sampling, "
                'as later ones will be. The method "hmc" tries Stan again. %s',
                error,
            )
    return place not in _without_stan
