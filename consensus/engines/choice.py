"""Which engine runs a model: the one asked for, if the model offers what it needs."""

import logging

from consensus.engines.sampler import Sampler
from consensus.errors import InputError, ToolchainError
from consensus.models.base.capabilities import SupportsEM, SupportsGibbs, SupportsStan
from consensus.models.base.model import BoundModel

log = logging.getLogger(__name__)

NEEDS: dict[str, type] = {
    "hmc": SupportsStan,
    "gibbs": SupportsGibbs,
    "map": SupportsEM,
    "mle": SupportsEM,
}


def choose_method(model: BoundModel, asked: str) -> str:
    """Return the method to use. "auto" prefers a posterior, by HMC if that is quick."""
    offered = [method for method, needs in NEEDS.items() if isinstance(model, needs)]
    if asked == "auto":
        if isinstance(model, SupportsStan) and "gibbs" in offered:
            return "hmc" if model.is_quick_in_stan() and _has_stan(model) else "gibbs"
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
    """Get the model's program ready; if that fails, say why."""
    from consensus.engines.hmc import program_for  # CmdStanPy is slow to load

    try:
        program_for(model)
    except ToolchainError as error:
        log.warning(
            "Stan is not available, so the same model is fitted by Gibbs sampling. %s",
            error,
        )
        return False
    return True
