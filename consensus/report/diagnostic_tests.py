"""What the page shows of raters who are diagnostic tests, and of their families."""

from contextlib import suppress

from consensus.errors import InputError
from consensus.report.sections import MOST_ROWS, Section, rows_of
from consensus.results import predictive_values
from consensus.results.effects import has_effects
from consensus.results.result import Result

MOST_TESTS = 12
MOST_PATTERNS = 32


def tests(fit: Result) -> Section | None:
    """Return the tests' figures; None unless a few raters judge a positive class."""
    ratings = fit.ratings
    if not predictive_values.applies(ratings) or len(ratings.raters) > MOST_TESTS:
        return None
    section: Section = {"rows": rows_of(fit.raters), "patterns": [], "priors": None}
    with suppress(InputError):  # a recalibrated fit has neither
        table = fit.pattern_values()
        shown = table.nlargest(MOST_PATTERNS, "items").sort_values("probability")[::-1]
        section["all_patterns"] = len(table)
        section["patterns"] = [
            row | {"results": list(zip(ratings.raters, results, strict=True))}
            for results, row in zip(shown.index, shown.to_dict("records"), strict=True)
        ]
        priors = fit.prior_sensitivity
        moved = priors[priors["rests_on"] != "data"].nlargest(MOST_ROWS, "prior")
        section["priors"] = {"rows": rows_of(moved), "checked": len(priors)}
    return section


def families(fit: Result, anonymise: bool) -> Section | None:
    """Return the correlations and the hardest items of a random-effects fit."""
    if not has_effects(fit.bound):
        return None
    places = enumerate(fit.bound.coords["family"], 1)
    return {
        "names": {name: f"family {n}" if anonymise else name for n, name in places},
        "rows": rows_of(fit.correlations.nlargest(MOST_ROWS, "mean")),
        "hardest": rows_of(fit.difficulty.nlargest(5, "mean")),
    }
