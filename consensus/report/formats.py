"""How the page writes numbers and names."""

import math
import re
from collections.abc import Callable

from markupsafe import Markup

from consensus.wording import counted, percent


def points(difference: float, digits: int = 1) -> str:
    """Write a difference of shares in percentage points."""
    return f"{100 * difference:+z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def coefficient(value: float) -> str:
    """Write a measure of agreement, which constant ratings leave undefined."""
    return "undefined" if math.isnan(value) else f"{value:z.2f}"


def ratio(value: float) -> str:
    """Write a likelihood ratio to two figures; an optimum's may be 0 or infinite."""
    if math.isnan(value):
        return "undefined"
    if not 0.001 <= value <= 10_000:
        return ">10,000" if value > 1 else "<0.001"
    return f"{float(f'{value:.2g}'):,g}"


def text(value: object, most: int = 1200) -> str:
    """Make anything printable, and cut out the middle of what is too long."""
    whole = str(value)
    if len(whole) > most:
        # Long names, such as addresses, often differ only at the end.
        whole = f"{whole[: most // 2]}…{whole[-(most // 2) :]}"
    return "".join(c if c.isprintable() or c == "\n" else " " for c in whole)


def name(value: object) -> Markup:
    """Write one of the user's names, apart from the direction of the text around it."""
    return Markup("<bdi>{}</bdi>").format(text(value, 60))


def chance(share: float) -> str:
    """Write a share of some draws, which cannot show that anything is certain."""
    return percent(min(max(share, 1e-9), 1 - 1e-9))


def text_or_link(value: str) -> Markup:
    """Write an item's text. Only a web address becomes a link."""
    shown = Markup("<bdi>{}</bdi>").format(text(value, 400))
    if re.fullmatch(r"https?://\S+", value) and value.isprintable():
        return Markup('<a href="{}" rel="noreferrer">{}</a>').format(value, shown)
    return shown


FILTERS: dict[str, Callable] = {
    "number": "{:,.0f}".format,
    "odds": lambda log_odds: f"{math.exp(min(log_odds, 700)):.3g}",
    **{f.__name__: f for f in (percent, points, coefficient, ratio, chance)},
    **{f.__name__: f for f in (text, text_or_link, name, counted)},
}
