"""A fit in a few lines, for a terminal or a notebook."""

from html import escape

import pandas as pd

from consensus.findings import paragraph
from consensus.results import budget
from consensus.results.effects import has_effects
from consensus.results.result import Result
from consensus.results.tables import recall_names
from consensus.wording import printable

METHODS = {
    "hmc": "HMC",
    "gibbs": "Gibbs sampling",
    "map": "EM (most probable parameters)",
    "mle": "EM (maximum likelihood)",
}
ROWS = 10
_number = "{:.3f}".format


def text(fit: Result) -> str:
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


def html(fit: Result) -> str:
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


def _parts(fit: Result) -> list[str | pd.DataFrame]:
    ratings, settings, labels = fit.ratings, fit.settings, fit.labels
    ends = ["lower", "upper"] if fit.posterior.sd is not None else []
    heading = f"The {fit.model.name} model by {METHODS[settings.method]}"
    heading += ", recalibrated" * (fit.dependence.basis == "measured")
    heading += (
        f", seed {settings.seed}" + f"; {settings.interval:.0%} intervals" * bool(ends)
    )

    prevalence = fit.prevalence[["mean", *ends]].rename(columns={"mean": "prevalence"})
    recalls = recall_names(ratings) if len(ratings.classes) == 2 else {}
    raters = fit.raters.filter(["ratings", "accuracy", *ends, *recalls])
    parts: list[str | pd.DataFrame] = [f"{ratings!r}\n{heading}", prevalence]
    if 2 <= len(ratings.groups) <= 3:
        parts.append(fit.differences.rename(columns={"mean": "difference"}))
    if ratings.has_outside_evidence:
        parts.append(fit.effects[["mean", *ends]].rename(columns={"mean": "effect"}))
    parts.append(
        raters.sort_values("accuracy", ascending=False)
        if "accuracy" in raters
        else raters
    )

    if has_effects(fit.bound):
        table = fit.correlations[["mean", *ends]]
        parts.append(table.rename(columns={"mean": "correlation"}))

    unsure = ratings.counts[labels["probability"] < 0.8].sum()
    decided = labels["vote"].notna() & ~labels["vote_tied"]
    differ = ratings.counts[decided & (labels["label"] != labels["vote"])].sum()
    lines = [
        f"Labels: {unsure:,} of {ratings.n_items:,} are less than 80% sure; "
        f"{differ:,} differ from the majority vote."
    ]
    if "sensitivity" in raters:
        lines.append(f"Sensitivity is for the class {ratings.positive_class}.")
    if fit.gold_check:
        lines.append(repr(fit.gold_check))
    lines.append(budget.advice(fit))
    verdict = [fit.diagnostics.headline(), *map(repr, fit.findings)]
    return [*parts, "\n".join([*map(paragraph, lines), *verdict])]
