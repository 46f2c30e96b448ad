"""The report on several questions. Its lists are cut short, however many they are."""

import math
from collections.abc import Hashable
from importlib.metadata import version

from consensus.findings import Finding, Severity, gravest
from consensus.readers.each import shared_notes
from consensus.report import sections
from consensus.report.environment import template
from consensus.report.pseudonyms import Names
from consensus.report.sections import Section
from consensus.report.verdict import Verdict
from consensus.results.decisions import Decisions
from consensus.results.each import Results

MOST_QUESTIONS = 40
ACROSS = 6  # questions side by side in a table
MOST_RATERS = 30


def render(fits: Results, *, anonymise: bool = False) -> str:
    """Return the page as HTML, which needs no other file and runs no script."""
    gravity = {question: gravest(fit.findings) for question, fit in fits.items()}
    gravest_first = sorted(fits, key=lambda question: -gravity[question])
    shown = [q for q in fits if q in gravest_first[:MOST_QUESTIONS]]
    said = [Verdict.of(fits[question].findings).findings for question in shown]
    common = [f for f in said[0] if all(str(f) in map(str, own) for own in said)]
    questions = [_question(name, fits[name], common) for name in shown]
    shares = [row for question in questions for row in question["shares"]]
    highest = max((row.get("upper", row["mean"]) for row in shares), default=1)
    ratings = {question: fit.ratings for question, fit in fits.items()}
    answers = [name for one in ratings.values() for name in one.categories]
    return template("each.html").render(
        fits=fits,
        noun=fits.noun,
        names=Names(fits.by_rater("ratings").index, anonymise, answers),
        verdict=Verdict.of(fits[gravest_first[0]].findings),
        usable=sum(level < Severity.WARNING for level in gravity.values()),
        common=common,
        questions=questions,
        skipped=list(fits.skipped.items())[:MOST_QUESTIONS],
        reach=max(math.ceil(10 * highest), 1) / 10,
        raters=_raters(fits, shown),
        notes=[*fits.notes, *shared_notes(ratings)],
        version=version("bayes-consensus"),
    )


def _question(name: Hashable, fit: Decisions, common: list[Finding]) -> Section:
    shares, ranking = sections.shares(fit), sections.ranking(fit)
    rows, positive = [] if ranking else shares["rows"], fit.ratings.positive_class
    if positive is not None:  # the other class mirrors it
        rows = [row for row in rows if row["class"] == positive]
    rows.sort(key=lambda row: fit.ratings.classes.get_loc(row["class"]))
    verdict, items = Verdict.of(fit.findings), sections.items(fit)
    return {
        "name": name,
        "fit": fit,
        "verdict": verdict,
        "findings": [f for f in verdict.findings if str(f) not in map(str, common)],
        "ranking": ranking,
        "shares": rows,
        "cut": shares["total"] > len(shares["rows"]),
        "sure": items["sure"],
        "unsure": items["unsure"]["total"],
        "rows": items["unsure"]["rows"][: sections.FEW],
    }


def _raters(fits: Results, shown: list[Hashable]) -> Section:
    """Return the busiest raters' rows by question, the most informative first."""
    work = fits.by_rater("ratings").sum(axis=1)
    worth = fits.by_rater("information").loc[work.nlargest(MOST_RATERS).index]
    tables = {question: fits[question].raters for question in shown}
    rows = {
        name: {
            question: table.loc[name].to_dict()
            for question, table in tables.items()
            if name in table.index and "accuracy" in table
        }
        for name in worth.mean(axis=1).sort_values(ascending=False, kind="stable").index
    }
    blocks = [shown[start : start + ACROSS] for start in range(0, len(shown), ACROSS)]
    return {"rows": rows, "total": len(work), "blocks": blocks}
