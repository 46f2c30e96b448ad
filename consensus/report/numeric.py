"""The report on a fit of numeric ratings. Every list is cut short."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from consensus.report.environment import template
from consensus.report.pseudonyms import Names
from consensus.report.sections import Section, clearest, rows_of
from consensus.report.verdict import Verdict
from consensus.results.numeric import items
from consensus.results.numeric.result import NumericResult
from consensus.results.numeric.summary import digits
from consensus.results.summary import METHODS

ROWS, RATINGS = 10, 12  # in a list, and shown of an item


def render(fit: NumericResult, anonymise: bool = False) -> str:
    """Return the page as HTML, which needs no other file and runs no script."""
    unknown, units = fit.items[~fit.bound.counted.is_gold], fit.bound.units
    reach = (unknown["upper"] - unknown["mean"]).median() if len(unknown) else None
    has_groups = len(fit.ratings.groups) > 1
    return template("numeric.html").render(
        fit=fit,
        names=Names(fit.ratings.raters, anonymise),
        verdict=Verdict.of(fit.findings),
        reach=reach,
        population=fit.population.to_dict("index"),
        ranking=_ranking(fit) if has_groups else None,
        differences=_differences(fit) if has_groups else None,
        raters=_raters(fit),
        disputed=_disputed(fit),
        # One way for true values, and one for ratings, whose unit may differ.
        value=_writer(reach or units.gold_unit),
        rated=_writer(fit.raters["noise"].median()),
        scaled=_writer(units.unit / units.gold_unit / 3),
        options=_options(fit),
        method=METHODS[fit.settings.method],
        version=version("bayes-consensus"),
    )


def _writer(doubt: float) -> Callable[..., str]:
    """Return a function that writes numbers, to the digits that show this doubt."""

    def write(number: float, sign: str = "") -> str:
        return f"{number:{sign}z,.{digits(doubt)}f}".replace("-", "\N{MINUS SIGN}")

    return write


def _ranking(fit: NumericResult) -> Section:
    table = fit.ranking.head(2 * ROWS)
    scale = {"low": table["lower"].min(), "high": table["upper"].max()}
    write = _writer(table["sd"].min())
    return {"rows": rows_of(table), "total": len(fit.ranking), "write": write, **scale}


def _differences(fit: NumericResult) -> Section:
    rows = clearest(fit.differences)
    reach = max(abs(row[end]) for row in rows for end in ("lower", "upper"))
    return {"rows": rows, "total": len(fit.differences), "reach": reach}


def _raters(fit: NumericResult) -> dict[str, list]:
    """List the flagged raters, and the others or the best and worst of them."""
    table = fit.raters.sort_values("correlation", ascending=False)
    flagged, sound = table[table["flag"] != ""], table[table["flag"] == ""]
    lists = {"To remove or check": flagged.nlargest(ROWS, "ratings")}
    if len(sound) <= 2 * ROWS:
        lists["The others" if len(flagged) else ""] = sound
    else:
        busy = sound.nlargest(max(len(sound) // 2, 2 * ROWS), "ratings")
        busy = busy.sort_values("correlation", ascending=False)
        lists["The best of the busier raters"] = busy.head(ROWS // 2)
        lists["The weakest of the busier raters"] = busy.tail(ROWS // 2)
    return {title: rows_of(part) for title, part in lists.items() if len(part)}


def _disputed(fit: NumericResult) -> list[Section]:
    ratings, apart = fit.ratings, pd.Series(items.disagreement(fit.values))
    places = apart[~fit.bound.counted.is_gold].dropna().nlargest(ROWS).index
    rows = rows_of(fit.items.iloc[places])
    decimals = digits(fit.raters["noise"].median()) + 1
    for row, place in zip(rows, places, strict=True):
        given = np.sort(ratings.rating[ratings.item == place])
        shown = np.linspace(0, len(given) - 1, min(len(given), RATINGS))
        chosen = given[shown.round().astype(int)].tolist()
        row["given"] = [f"{round(rating, decimals):z.15g}" for rating in chosen]
    return rows


def _options(fit: NumericResult) -> dict[str, Any]:
    names = ("method", "seed", "chains", "warmup", "draws", "interval")
    options = {name: getattr(fit.settings, name) for name in names}
    options["shift_sd"] = fit.bound.model.shift_sd
    return {name: value for name, value in options.items() if value is not None}
