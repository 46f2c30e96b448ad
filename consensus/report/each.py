"""The report on several questions. Its lists are cut short, however many they are."""

import functools
import json
import math
from collections.abc import Hashable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import jinja2

from consensus.findings import Finding, gravest
from consensus.readers.each import shared_notes
from consensus.report import formats, sections
from consensus.report.verdict import Verdict
from consensus.results.each import Results
from consensus.results.result import Result
from consensus.wording import quoted

MOST_QUESTIONS = 40  # that the page shows
ACROSS = 6  # questions side by side in a table
MOST_RATERS = 30
MOST_ITEMS = 5  # of each question


def render(fits: Results, anonymise: bool) -> str:
    """Return the page as HTML, which needs no other file and runs no script."""
    raters = fits.by_rater("ratings").index
    aliases = {name: f"rater {i}" for i, name in enumerate(raters, 1) if anonymise}
    by_gravity = sorted(fits, key=lambda question: -gravest(fits[question].findings))
    shown = [question for question in fits if question in by_gravity[:MOST_QUESTIONS]]
    verdicts = {
        q: Verdict.of([_renamed(f, fits[q], aliases) for f in fits[q].findings])
        for q in shown
    }
    first, ratings = fits[shown[0]], {q: fit.ratings for q, fit in fits.items()}
    common = [
        finding
        for finding in verdicts[shown[0]].findings
        if all(str(finding) in map(str, one.findings) for one in verdicts.values())
    ]
    questions = [_question(fits, q, verdicts[q], common) for q in shown]
    shares = [row for question in questions for row in question["shares"]]
    highest = max(row.get("upper", row["mean"]) for row in shares)
    return _template().render(
        fits=fits,
        noun=fits.noun,
        verdict=verdicts[by_gravity[0]],
        usable=int(fits.overview["severity"].isin(["note", "caution"]).sum()),
        common=common,
        questions=questions,
        reach=max(math.ceil(10 * highest), 1) / 10,
        skipped=list(fits.skipped.items())[:MOST_QUESTIONS],
        notes=[*fits.notes, *shared_notes(ratings)],
        raters=_raters(fits, shown, aliases),
        # The reader's messages quote columns and files, which may be named for raters.
        anonymise=anonymise,
        settings=first.settings,
        model=first.model.name,
        ranges=first.posterior.sd is not None,
        version=version("bayes-consensus"),
    )


def _question(
    fits: Results, name: Hashable, verdict: Verdict, common: list[Finding]
) -> sections.Section:
    fit = fits[name]
    shares, items = sections.shares(fit), sections.items(fit)
    rows, positive = shares["rows"], fit.ratings.positive_class
    if positive is not None:  # the other class mirrors it
        rows = [row for row in rows if row["class"] == positive]
    rows.sort(key=lambda row: fit.ratings.classes.get_loc(row["class"]))
    return {
        "name": name,
        "fit": fit,
        "verdict": verdict,
        "findings": [f for f in verdict.findings if str(f) not in map(str, common)],
        "shares": rows,
        "cut": shares["total"] > len(shares["rows"]),
        "right": items["right"],
        "sure": items["sure"],
        "unsure": items["unsure"]["total"],
        "rows": items["unsure"]["rows"][:MOST_ITEMS],
    }


def _raters(fits: Results, shown: list[Hashable], aliases: dict) -> sections.Section:
    """Return the busiest raters' rows by question, the most accurate first."""
    work = fits.by_rater("ratings").sum(axis=1)
    names = work.nlargest(MOST_RATERS).index
    if "accuracy" in fits.raters:
        mean = fits.by_rater().loc[names].mean(axis=1)
        names = mean.sort_values(ascending=False, kind="stable").index
    tables = {question: fits[question].raters for question in shown}
    rows = [
        {
            "name": aliases.get(name, name),
            "cells": {
                question: table.loc[name].to_dict()
                for question, table in tables.items()
                if name in table.index and "accuracy" in table
            },
        }
        for name in names
    ]
    blocks = [shown[start : start + ACROSS] for start in range(0, len(shown), ACROSS)]
    return {"rows": rows, "total": len(work), "blocks": blocks}


def _renamed(finding: Finding, fit: Result, aliases: dict) -> Finding:
    """Replace the raters' names, which findings quote as `wording` or JSON does."""
    if not aliases:
        return finding
    ratings, message, advice = fit.ratings, finding.message, finding.advice
    others = set(map(str, [*ratings.categories, *ratings.classes, *ratings.groups]))
    # A name such as '1' may be a class's too; then only the details can tell.
    names = [n for n in ratings.raters if str(n) not in others]
    names += [n for n in ratings.raters if _holds(finding.details, n)]
    for name in names:
        for spelled in quoted(name), json.dumps(str(name), ensure_ascii=False):
            hidden = f"{spelled[0]}\0{aliases[name]}{spelled[0]}"  # or it may be a name
            message, advice = (
                text.replace(spelled, hidden) for text in (message, advice)
            )
    message, advice = (text.replace("\0", "") for text in (message, advice))
    return replace(finding, message=message, advice=advice)


def _holds(details: Any, name: Hashable) -> bool:
    """Whether a name is in a list, or is a key, anywhere in a finding's details."""
    inner = [*details.values()] if isinstance(details, dict) else details
    nested = (one for one in inner if isinstance(one, list | tuple | dict))
    return name in details or any(_holds(one, name) for one in nested)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= formats.FILTERS
    return environment.get_template("each.html")
