"""A fit in a few lines, for a terminal or a notebook."""

from html import escape

import pandas as pd

from consensus.findings import paragraph
from consensus.results.decisions import Decisions
from consensus.results.effects import has_effects
from consensus.results.raters import best_first
from consensus.results.tables import one_sided, recall_names
from consensus.wording import printable

METHODS = {
    "hmc": "HMC",
    "gibbs": "Gibbs sampling",
    "map": "EM (most probable parameters)",
    "mle": "EM (maximum likelihood)",
}
ROWS = 10
_number = "{:.3f}".format


def text(fit: Decisions) -> str:
    """Return the summary as plain text."""
    return as_text(_parts(fit))


def as_text(parts: list[str | pd.DataFrame]) -> str:
    """Set paragraphs and tables for a terminal."""
    texts = (
        part
        if isinstance(part, str)
        else part.to_string(float_format=_number, max_rows=ROWS)
        for part in parts
    )
    return printable("\n\n".join(texts))


def html(fit: Decisions) -> str:
    """Return the summary as HTML, with the user's names escaped."""
    return as_html(_parts(fit))


def as_html(parts: list[str | pd.DataFrame]) -> str:
    """Set paragraphs and tables for a notebook."""
    return "\n".join(
        f'<p style="white-space: pre-wrap">{escape(part)}</p>'
        if isinstance(part, str)
        else part.to_html(float_format=_number, max_rows=ROWS)
        for part in parts
    )


def _parts(fit: Decisions) -> list[str | pd.DataFrame]:
    ratings, settings, advice = fit.ratings, fit.settings, fit.advice
    ends = ["lower", "upper"] if fit.posterior.sd is not None else []
    heading = f"{ratings!r}\nThe {fit.model.name} model by {METHODS[settings.method]}"
    heading += f", seed {settings.seed}"
    heading += f"\n{fit.diagnostics.headline()}"
    if ends:
        heading += "\n" + paragraph(f"Ranges run from lower to upper. {advice.ranges}")

    def estimates(table: pd.DataFrame, name: str, *more: str) -> pd.DataFrame:
        return table.filter(["mean", *ends, *more]).rename(columns={"mean": name})

    parts = [heading, estimates(fit.prevalence, "prevalence")]
    if is_ranked := ratings.can_rank:
        parts.append(fit.ranking.drop(columns="sd", errors="ignore"))
    if 2 <= len(ratings.groups) <= 3 and (len(ratings.classes) == 2 or not is_ranked):
        differences = one_sided(ratings, fit.differences)
        parts.append(estimates(differences, "difference", "probability_higher"))
    if ratings.has_outside_evidence and len(fit.effects):
        parts.append(estimates(fit.effects, "effect"))
    parts.append(_raters(fit, ends))
    if "sensitivity" in fit.raters:
        parts.append(f"The positive class is {ratings.positive_class}.")
    if has_effects(fit.bound):
        parts.append(estimates(fit.correlations, "correlation"))

    steps = [f"{subject}: {words}" for subject, words in advice.steps.items()]
    lines = [f"{advice.headline}.", *steps, *filter(None, [fit.changes])]
    if fit.dependence.basis == "saved":
        lines.append(fit.dependence)
    said = [*(paragraph(str(line)) for line in lines), *map(repr, advice.findings)]
    return [*parts, "\n".join(said)]


def _raters(fit: Decisions, ends: list[str]) -> pd.DataFrame:
    table = best_first(fit.raters)
    recalls = recall_names(fit.ratings) if len(fit.ratings.classes) == 2 else {}
    flag = ["flag"] if table["flag"].any() else ["information"]
    return table.filter(["ratings", "accuracy", *ends, *recalls, *flag])
