"""Simplexes of three parts, as points of a triangle whose corners are certainties."""

from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.tri import Triangulation
from scipy import stats

from consensus.errors import InputError
from consensus.plots import marks, style
from consensus.plots.inputs import by_chain, label_of, names_of

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
STEPS = 60  # of the density's grid, along a side


def dirichlet(
    weights: Any, names: Collection | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a Dirichlet density on the triangle.

    Parameters
    ----------
    weights : three positive numbers
    names : iterable, optional
        What the corners stand for.
    ax : Axes, optional
    """
    alpha = np.asarray(weights, float)
    if alpha.shape != (3,) or not (np.isfinite(alpha) & (alpha > 0)).all():
        raise InputError("Give three positive Dirichlet weights.")
    names = names_of(weights, names)
    first, second = np.triu_indices(STEPS + 1)
    grid = np.stack([first, second - first, STEPS - second]) / STEPS
    # Just inside the edges, where a weight under 1 makes the density infinite.
    density = stats.dirichlet.pdf(0.99 * grid + 0.01 / 3, alpha)
    ax = style.axes(ax, 4.2, 3.4)
    shades = ax.tripcolor(
        Triangulation(*CORNERS.T @ grid),
        density,
        shading="gouraud",
        cmap=style.RAMP,
        vmin=0,
        vmax=max(density.max(), 6),  # so that the uniform density, 2, looks modest
        rasterized=True,
    )
    scale = ax.inset_axes((0.9, 0.42, 0.035, 0.45))
    ax.figure.colorbar(shades, scale).ax.tick_params(labelsize="x-small")
    scale.set_title("Density", size="x-small")
    return _framed(ax, names, f"Dirichlet({', '.join(f'{a:g}' for a in alpha)})")


def simplex(
    draws: Any = None,
    names: Collection | None = None,
    *,
    starts: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a simplex's draws, its starts or both on the triangle, coloured by chain.

    Of more than three parts, the two largest get a corner each and the rest share one.

    Parameters
    ----------
    draws : array or DataArray, optional
        By (chain, draw, part), such as one row of a rater's confusion.
    names : iterable, optional
        The parts' names.
    starts : array, optional
        By (chain, part): where each chain began.
    legend : bool, default True
    ax : Axes, optional
    """
    if draws is None and starts is None:
        raise InputError("Give draws, starts or both.")
    begun = None if starts is None else by_chain(starts, "part")[0]
    values = by_chain(np.expand_dims(starts, 1) if draws is None else draws, "part")
    if begun is not None and begun.shape != values[:, 0].shape:
        raise InputError(f"Give starts of shape {values[:, 0].shape}: one a chain.")
    if (values < 0).any() or not np.allclose(values.sum(-1), 1, atol=1e-3):
        raise InputError("Each draw must be probabilities that sum to 1.")
    corners, names = _corners(
        values, names_of(starts if draws is None else draws, names)
    )
    ax = style.axes(ax, 4.2, 3.6)
    if draws is not None:
        marks.dots_by_chain(ax, *np.moveaxis(values @ corners, -1, 0))
    if begun is not None:
        colours = [style.colour(chain) for chain in range(len(begun))]
        x, y = (begun @ corners).T
        ax.scatter(x, y, 55, colours, marker="D", edgecolors=style.INK, zorder=3)
        if legend:
            ax.text(0.5, -0.04, "\N{WHITE DIAMOND} start", ha="center", va="top")
    if legend:
        columns = 1 + (len(values) > 5)
        style.chain_legend(ax, len(values), loc="upper right", ncols=columns)
    return _framed(ax, names, label_of(draws, ""))


def _corners(values: np.ndarray, names: list) -> tuple[np.ndarray, list]:
    """Return the corner that each part pulls toward, and the three corners' names."""
    if len(names) < 3:
        raise InputError("A triangle needs three parts. For two, use plots.marginal.")
    if len(names) == 3:
        return CORNERS, names
    largest = np.sort(np.argsort(-values.mean((0, 1)))[:2])
    corner = np.full(len(names), 2)
    corner[largest] = 0, 1
    return CORNERS[corner], [*(names[part] for part in largest), "any other"]


def _framed(ax: Axes, names: list, title: str) -> Axes:
    ax.fill(*CORNERS.T, fill=False, edgecolor=style.INK)
    ax.plot(*CORNERS.mean(0), "+", c=style.INK)
    for corner, name, rise in zip(CORNERS, names, (-10, -10, 8), strict=True):
        ax.annotate(
            f"P({style.short(name)}) = 1",
            corner,
            (0, rise),
            textcoords="offset points",
            ha="center",
            va="center",
            size="small",
            parse_math=False,
        )
    ax.set(xlim=(-0.12, 1.12), ylim=(-0.1, 0.98), aspect="equal")
    ax.set_axis_off()
    return style.caption(ax, title)
