"""A numeric fit in a few lines, for a terminal or a notebook."""

import math

from consensus.results.numeric.result import NumericResult
from consensus.results.summary import METHODS, ROWS
from consensus.wording import printable

LEGEND = (
    "A rater reads a middling item too high by their bias, moves by their scale for\n"
    "each unit of the truth, and is otherwise off by about their noise."
)


def digits(doubt: float) -> int:
    """Return the decimal places that show some doubt to two figures."""
    return max(1 - math.floor(math.log10(doubt)), 0)


def text(fit: NumericResult) -> str:
    """Return the summary as plain text."""
    heading = (
        f"{fit.ratings!r}\nThe normal model by {METHODS[fit.settings.method]}, "
        f"seed {fit.seed}; {fit.interval:.0%} intervals"
    )
    raters = fit.raters.sort_values("correlation", ascending=False)
    shown = ["ratings", "bias", "scale", "noise", "correlation"]
    shown += ["flag"] * any(fit.flags)
    ranking = [fit.ranking] if len(fit.ratings.groups) > 1 else []
    of_truths = digits(fit.population["sd"]["truth_mean"])
    of_ratings = digits(raters["noise"].median())
    parts = [(t, of_truths) for t in (fit.population, *ranking)]
    tables = [
        table.to_string(float_format=f"{{:z.{max(places, 2)}f}}".format, max_rows=ROWS)
        for table, places in [*parts, (raters[shown], of_ratings)]
    ]
    verdict = "\n".join([fit.diagnostics.headline(), *map(repr, fit.findings)])
    return printable("\n\n".join([heading, *tables, LEGEND, verdict]))
