"""The report on a fit of numeric ratings. Every list is cut short."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from consensus.models.normal import BoundNormal
from consensus.report.environment import template
from consensus.report.sections import rows_of
from consensus.report.verdict import Verdict
from consensus.results.numeric import items
from consensus.results.numeric.result import NumericResult
from consensus.results.numeric.summary import digits
from consensus.results.summary import METHODS

ROWS, RATINGS = 10, 12  # in a list, and shown of an item


def render(fit: NumericResult, anonymise: bool = False) -> str:
    """Return the page as HTML, which needs no other file and runs no script."""
    fit = _anonymised(fit) if anonymise else fit
    unknown, units = fit.items[~fit.ratings.is_gold], fit.bound.units
    reach = (unknown["upper"] - unknown["mean"]).median() if len(unknown) else None
    has_groups = len(fit.ratings.groups) > 1
    return template("numeric.html").render(
        fit=fit,
        anonymise=anonymise,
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


def _anonymised(fit: NumericResult) -> NumericResult:
    """Rename the raters. The reader's notes go, since they quote names in many ways."""
    bound, numbers = fit.bound, range(1, len(fit.ratings.raters) + 1)
    names = pd.Index([f"rater {number}" for number in numbers], name="rater")
    ratings = replace(fit.ratings, raters=names, notes=())
    bound = BoundNormal(bound.model, ratings, bound.counting, bound.units)
    return replace(fit, bound=bound)


def _writer(doubt: float) -> Callable[..., str]:
    """Return a function that writes numbers, to the digits that show this doubt."""

    def write(number: float, sign: str = "") -> str:
        return f"{number:{sign}z,.{digits(doubt)}f}".replace("-", "\N{MINUS SIGN}")

    return write


def _ranking(fit: NumericResult) -> dict[str, Any]:
    table = fit.ranking.head(2 * ROWS)
    low, high = table["lower"].min(), table["upper"].max()
    places = (table[["score", "lower", "upper"]] - low) / (high - low)
    rows = rows_of(table.assign(place=places.to_dict("records")))
    return {"rows": rows, "low": low, "high": high, "write": _writer(table["sd"].min())}


def _differences(fit: NumericResult) -> dict[str, Any]:
    table = fit.differences
    clearest = table.iloc[np.argsort(-abs(table["mean"] / table["sd"]))[:ROWS]]
    reach = abs(clearest[["lower", "upper"]]).max(axis=None)
    return {"rows": rows_of(clearest), "total": len(table), "reach": reach}


def _raters(fit: NumericResult) -> dict[str, list]:
    """List the flagged raters, and the others or the best and worst of them."""
    table = fit.raters.sort_values("correlation", ascending=False)
    flagged, sound = table[table["flag"] != ""], table[table["flag"] == ""]
    lists = {"To remove": flagged.nlargest(ROWS, "ratings")}
    if len(sound) <= 2 * ROWS:
        lists["The others" if len(flagged) else ""] = sound
    else:
        busy = sound.nlargest(max(len(sound) // 2, 2 * ROWS), "ratings")
        busy = busy.sort_values("correlation", ascending=False)
        lists["The best of the busier raters"] = busy.head(ROWS // 2)
        lists["The weakest of the busier raters"] = busy.tail(ROWS // 2)
    return {title: rows_of(part) for title, part in lists.items() if len(part)}


def _disputed(fit: NumericResult) -> list[dict[Any, Any]]:
    ratings, apart = fit.ratings, pd.Series(items.disagreement(fit.values))
    places = apart[~ratings.is_gold].dropna().nlargest(ROWS).index
    rows = rows_of(fit.items.iloc[places])
    for row, place in zip(rows, places, strict=True):
        given = np.sort(ratings.rating[ratings.item == place])
        shown = np.linspace(0, len(given) - 1, min(len(given), RATINGS))
        row["given"] = [f"{rating:.10g}" for rating in given[shown.round().astype(int)]]
    return rows


def _options(fit: NumericResult) -> dict[str, Any]:
    names = ("method", "seed", "chains", "warmup", "draws", "interval")
    options = {name: getattr(fit.settings, name) for name in names}
    options["shift_sd"] = fit.bound.model.shift_sd
    return {name: value for name, value in options.items() if value is not None}
