"""The report: one self-contained page about a fit, for readers with no statistics.

`verdict` judges the fit, `sections` picks what is worth showing of its tables, and
the templates word it. Every list is cut short, so the page stays small for any data.
"""

from importlib.metadata import version

from consensus.report import diagnostic_tests, sections
from consensus.report.environment import template
from consensus.report.pseudonyms import Names
from consensus.report.recipe import recipe
from consensus.report.verdict import Verdict
from consensus.results import summary
from consensus.results.decisions import Decisions


def render(fit: Decisions, *, anonymise: bool = False) -> str:
    """Return the page as HTML, which needs no other file and runs no script."""
    return template("page.html").render(
        fit=fit,
        names=Names(fit.ratings.raters, anonymise, fit.ratings.categories),
        verdict=Verdict.of(fit.findings),
        advice=fit.advice,
        changes=sections.changes(fit),
        items=sections.items(fit),
        raters=sections.raters(fit),
        shares=sections.shares(fit),
        ranking=sections.ranking(fit),
        differences=sections.differences(fit),
        answers=sections.answers(fit),
        effects=sections.effects(fit),
        tests=diagnostic_tests.tests(fit),
        families=diagnostic_tests.families(fit, anonymise),
        plan=sections.plan(fit),
        agreement=sections.agreement(fit),
        recipe=recipe(fit),
        method=summary.METHODS[fit.settings.method],
        version=version("bayes-consensus"),
    )
