"""The idea of consensus, for numbers: rating = truth + rater's bias + rater's noise."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import norm

from consensus.errors import InputError
from consensus.plots import style


def fidelity_sketch(
    bias: float = 0,
    noise: float = 1,
    *,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how one rater's ratings fall about the truth.

    Parameters
    ----------
    bias, noise : float
        The mean and standard deviation of the rater's error.
    limits : (float, float), optional
        The range of errors to show.
    ax : Axes, optional
    """
    _check(bias, noise)
    low, high = limits or (min(bias, 0) - 4 * noise, max(bias, 0) + 4 * noise)
    errors = np.linspace(low, high, 400)
    ax = style.axes(ax, 4, 2.6)
    ax.fill_between(errors, norm.pdf(errors, bias, noise), color=style.BLUE, alpha=0.8)
    style.legend(ax, [(ax.axvline(0, **style.TRUTH), "Truth")], loc="upper left")
    ax.set(xlim=(low, high), ylim=(0, None), yticks=[])
    title = f"Bias {bias:g}, noise {noise:g}"
    return style.caption(ax, title, "Rating less the truth", "Density")


def consensus_sketch(
    ratings: Any, bias: Any = 0, noise: Any = 1, *, ax: Axes | None = None
) -> Axes:
    """Draw what each rating of one item says of its truth, and the product of them.

    Parameters
    ----------
    ratings : sequence of float
        One from each rater.
    bias, noise : float or sequence of float
        The mean and standard deviation of the error of all raters, or of each.
    ax : Axes, optional
    """
    shape = np.shape(ratings)
    if (
        len(shape) != 1
        or shape == (0,)
        or {np.shape(bias), np.shape(noise)} - {(), shape}
    ):
        raise InputError(
            "Give a list of ratings, and one bias and noise for all or each."
        )
    _check(bias, noise)
    centres, noise = np.subtract(ratings, bias), np.broadcast_to(noise, shape)
    truths = np.linspace(min(centres - 3 * noise), max(centres + 3 * noise), 400)
    precision = 1 / noise**2
    product = norm(np.average(centres, weights=precision), precision.sum() ** -0.5)

    ax = style.axes(ax, 6.5, 3)
    shade = ax.fill_between(truths, product.pdf(truths), color=style.BLUE, alpha=0.8)
    likelihoods = norm.pdf(truths[:, None], centres, noise)
    curves = ax.plot(truths, likelihoods, c=style.ORANGE, lw=1.3)
    style.legend(ax, [(curves[0], "One rating's likelihood"), (shade, "Their product")])
    ax.set(xlim=truths[[0, -1]], ylim=(0, None), yticks=[])
    return style.caption(
        ax, "The consensus is where the likelihoods overlap", "Truth", "Density"
    )


def _check(bias: Any, noise: Any) -> None:
    if not np.all(np.isfinite(bias) & np.isfinite(noise) & np.greater(noise, 0)):
        raise InputError("The bias must be finite, and the noise positive.")
