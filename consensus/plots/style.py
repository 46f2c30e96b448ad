"""The colours, axes and lettering that all figures share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

INK, GREY, BLUE, ORANGE = "#222222", "#dddddd", "#1f5fa3", "#e76300"
RAMP = "Blues"
# Petroff (2021), "Accessible color sequences for data visualization"; grey moved back.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
TRUTH: dict[str, Any] = {"color": ORANGE, "linestyle": "--", "linewidth": 1.8}

MOST_NAMES = 40  # along an axis
LONGEST_NAME = 24


def axes(ax: Axes | None, width: float = 5.5, height: float = 3.4) -> Axes:
    """Return the user's axes in our style, or those of a new figure of some size."""
    if ax is None:
        import matplotlib.pyplot as plt  # only now, as it chooses a backend

        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small")
    ax.set_axisbelow(True)
    return ax


def height_for(rows: int) -> float:
    """Return the inches that a figure needs to name its rows."""
    return max(2.4, 1.3 + 0.22 * min(rows, MOST_NAMES))


def colour(number: int) -> str:
    """Return the colour of a chain, group or rater."""
    return PALETTE[number % len(PALETTE)]


def caption(ax: Axes, title: str, x: str = "", y: str = "") -> Axes:
    """Write the title and the axes' labels as plain text, and return the axes."""
    ax.set_title(title, fontsize="medium", parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def short(name: object) -> str:
    """Put a name on one line, less its middle if long: ids often differ at the end."""
    text, half = " ".join(str(name).split()), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def name_ticks(axis: Axis, names: Any, most: int = MOST_NAMES) -> None:
    """Name the positions 0, 1, ... of an axis; of too many, an even selection."""
    places = spread(len(names), most)
    labels = [short(names[place]) for place in places]
    across = axis is axis.axes.xaxis
    letters = inches(axis.axes)[0] * 11  # that fit side by side
    options: dict[str, Any] = {"parse_math": False}
    if across and len(labels) * max(map(len, labels)) > letters:
        options |= {"rotation": 90}
    axis.set_ticks(places, labels, **options)


def legend(ax: Axes, entries: Iterable[tuple[Any, object]], **options: Any) -> None:
    """Draw a key of (artist, name) pairs, by default to the right of the axes."""
    handles, names = zip(*entries, strict=True)
    if "loc" not in options:
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    options |= {"frameon": False, "fontsize": "small", "title_fontsize": "small"}
    # Names are set afterwards, as matplotlib drops any that begin with "_".
    key = ax.legend(handles, [" "] * len(names), **options)
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=short(name), parse_math=False)


def chain_legend(ax: Axes, chains: int, **options: Any) -> None:
    """Say which colour is which chain, unless there is one or the colours repeat."""
    if 1 < chains <= len(PALETTE):
        dots = [Line2D([], [], ls="", marker="o", c=colour(c)) for c in range(chains)]
        compact = {"handletextpad": 0, "columnspacing": 0.3, "labelspacing": 0.2}
        entries = zip(dots, range(1, chains + 1), strict=True)
        legend(ax, entries, title="Chain", **compact, **options)


def spread(count: int, most: int) -> np.ndarray:
    """Choose at most so many of some positions evenly, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def inches(ax: Axes) -> np.ndarray:
    """Return the width and height of some axes, before any layout."""
    return np.divide(ax.bbox.size, ax.figure.dpi)
