"""A numeric fit in a few lines, for a terminal or a notebook."""

from consensus.results.numeric.result import BY_RATER, NumericResult
from consensus.results.summary import METHODS, ROWS
from consensus.wording import printable

LEGEND = (
    "A rater reads a middling item too high by their bias, moves by their scale for\n"
    "each unit of the truth, and is otherwise off by about their noise."
)


def text(fit: NumericResult) -> str:
    """Return the summary as plain text."""
    heading = (
        f"{fit.ratings!r}\nThe normal model by {METHODS[fit.settings.method]}, "
        f"seed {fit.seed}; {fit.interval:.0%} intervals"
    )
    raters = fit.raters.sort_values("correlation", ascending=False)
    shown = ["ratings", *BY_RATER, "correlation", *["flag"] * any(fit.flags)]
    # What is 0 but for rounding would print as 1e-17.
    population = fit.population.mask(abs(fit.population) < 1e-9 * fit.bound.units.gold_unit, 0)
    ranking = [fit.ranking] if len(fit.ratings.groups) > 1 else []
    tables = [
        table.to_string(float_format="{:.4g}".format, max_rows=ROWS)
        for table in (population, *ranking, raters[shown])
    ]
    verdict = "\n".join([fit.diagnostics.headline(), *map(repr, fit.findings)])
    return printable("\n\n".join([heading, *tables, LEGEND, verdict]))
