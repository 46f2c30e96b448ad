"""Marks that several figures are made of."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from consensus.plots import style

MOST_DOTS = 1600
DECILES = np.linspace(0.1, 0.9, 9)


def heat_map(ax: Axes, values: np.ndarray, rows: Any, columns: Any) -> None:
    """Shade a table of probabilities, with figures if they fit and a scale if not."""
    image = ax.imshow(values, style.RAMP, vmin=0, vmax=1, aspect="auto")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    style.name_ticks(ax.yaxis, rows)
    style.name_ticks(ax.xaxis, columns)
    width, height = style.inches(ax)
    if width < 0.36 * len(columns) or height < 0.14 * len(rows):
        ax.figure.colorbar(image, ax=ax, label="Probability")
        return
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if value > 0.6 else style.INK
        text = f"{value:.2f}"
        ax.text(column, row, text, c=ink, ha="center", va="center", size="small")


def ribbons(ax: Axes, draws: np.ndarray) -> list[tuple[Any, str]]:
    """Shade each column's deciles in nested bands; return entries for a legend."""
    deciles = np.quantile(draws, DECILES, axis=0)
    places = np.arange(draws.shape[1])
    shades = colormaps[style.RAMP](np.linspace(0.2, 0.62, 4))
    bands = [
        ax.bar(places, deciles[-1 - n] - deciles[n], 1, deciles[n], color=shade)
        for n, shade in enumerate(shades)
    ]
    median = ax.hlines(deciles[4], places - 0.5, places + 0.5, style.BLUE, lw=2)
    ax.set_xlim(-0.5, len(places) - 0.5)
    return [(bands[0], "10% to 90%"), (bands[2], "30% to 70%"), (median, "Median")]


def dots_by_chain(
    ax: Axes, x: np.ndarray, y: np.ndarray, colours: list[str] | None = None
) -> None:
    """Scatter draws by (chain, draw), the chains taking turns so none is hidden."""
    chains, draws = x.shape
    kept = style.spread(draws, max(MOST_DOTS // chains, 1))
    colours = colours or [style.colour(chain) for chain in range(chains)]
    ax.scatter(x.T[kept], y.T[kept], 7, colours * len(kept), alpha=0.65, linewidths=0)
