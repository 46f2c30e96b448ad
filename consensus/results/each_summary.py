"""The results of several questions in a few lines, for a terminal or a notebook."""

from collections import defaultdict

import pandas as pd

from consensus.findings import paragraph
from consensus.results import summary
from consensus.results.each import Results
from consensus.results.tables import one_sided
from consensus.wording import counted, listed, quoted

MOST_LINES = 8  # of findings, and of questions that were skipped
MOST_COLUMNS = 6  # of questions side by side


def parts_of(fits: Results) -> list[str | pd.DataFrame]:
    """Return the summary's paragraphs and tables."""
    first = next(iter(fits.values()))
    methods = {summary.METHODS[fit.settings.method] for fit in fits.values()}
    parts: list[str | pd.DataFrame] = [
        f"{counted(len(fits), fits.noun)}, each fitted by itself\nThe "
        f"{first.model.name} model by {' or '.join(sorted(methods))}, seed "
        f"{first.settings.seed}",
        fits.overview.drop(columns="severity"),
        _rates(fits),
    ]
    if "accuracy" in fits.raters:
        accuracy = fits.by_rater().rename_axis(columns="accuracy on")
        if len(fits) > MOST_COLUMNS:
            accuracy = accuracy.mean(axis=1).to_frame("mean accuracy")
        parts.append(accuracy)
    about = defaultdict(list)
    for question, fit in fits.items():
        for finding in fit.findings:
            about[finding.severity, str(finding)].append(question)
    lines = []
    for severity, words in sorted(about, key=lambda key: -key[0]):
        names = about[severity, words]
        whose = "all" if len(names) == len(fits) else listed(names, 4)
        lines.append(f"{severity.name.capitalize()}, for {whose}: {words}")
    skipped = [f"Not fitted: {quoted(q)}: {why}." for q, why in fits.skipped.items()]
    lines = [*fits.notes, *_cut(skipped), *_cut(lines)]
    return [*parts, "\n".join(map(paragraph, lines))] if lines else parts


def _rates(fits: Results) -> pd.DataFrame:
    """Return the groups' ranking, or the prevalence; of a positive class, only its."""
    if all(fit.ratings.can_rank for fit in fits.values()):
        return fits.ranking.drop(columns="sd", errors="ignore")
    tables = {question: fit.prevalence for question, fit in fits.items()}
    for question, fit in fits.items():
        if fit.ratings.positive_class is not None:
            tables[question] = one_sided(fit.ratings, fit.prevalence)
    table = fits.stacked(tables).filter(["mean", "lower", "upper"])
    return table.rename(columns={"mean": "prevalence"})


def _cut(lines: list[str]) -> list[str]:
    more = f"The table of findings has {len(lines) - MOST_LINES:,} more."
    return lines if len(lines) <= MOST_LINES else [*lines[:MOST_LINES], more]
