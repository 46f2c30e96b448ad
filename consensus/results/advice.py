"""What to do about a fit, in the sentences that the summary and the report share."""

from dataclasses import dataclass

import pandas as pd

from consensus.findings import Finding, Severity, gravest
from consensus.results.findings import expected_right
from consensus.results.result import Result
from consensus.wording import counted, quoted, roughly

HEADLINES = {
    Severity.NOTE: "You can use these results",
    Severity.CAUTION: "You can use the labels, with some care",
    Severity.WARNING: "Check these results before you rely on them",
    Severity.FAILURE: "Do not use these results yet",
}
SURE = 0.8  # a label's probability, below which its item needs another look
MISFITS = {"vote-misfit", "dependent-raters", "copied-raters", "repeated-ratings"}
USUAL_GOLD = 100
# What is worth buying: this much accuracy, or intervals down to this share of theirs.
GAIN, NARROWER = 0.005, 0.8


@dataclass(frozen=True)
class Advice:
    """A verdict, then what to do about the labels, the raters and the budget.

    Attributes
    ----------
    severity : Severity
        That of the gravest finding.
    steps : dict
        Sentences, by their subject. A fit that failed has none.
    findings : list of Finding
        Those that the steps leave unsaid.
    ranges : str
        What the intervals mean, and whether to believe them.
    """

    severity: Severity
    steps: dict[str, str]
    findings: list[Finding]
    ranges: str

    @classmethod
    def of(cls, fit: Result, plan: pd.DataFrame | None) -> "Advice":
        """Advise on a fit, given its plan if it has any item to plan for."""
        if not fit.diagnostics.ok:
            return cls(Severity.FAILURE, {}, fit.findings, _ranges(fit))
        flagged = [f for f in fit.findings if f.code == "flagged-raters"]
        steps = {
            "Labels": _labels(fit),
            "Raters": " ".join([*map(str, flagged)] or _raters(fit)),
            "Gold": "" if plan is None else _gold(fit, plan.xs(0, level="ratings")),
            "More ratings": "" if plan is None else _ratings(fit, plan.loc[0]),
        }
        steps = {subject: words for subject, words in steps.items() if words}
        rest = [finding for finding in fit.findings if finding not in flagged]
        return cls(gravest(fit.findings), steps, rest, _ranges(fit))

    @property
    def headline(self) -> str:
        """The verdict, in a few words."""
        return HEADLINES[self.severity]


def _ranges(fit: Result) -> str:
    often = f"{100 * fit.settings.interval:g}% of the time"
    aim = f"A range should hold the true value {often}"
    codes = {finding.code for finding in fit.findings}
    if not fit.diagnostics.ok:
        return f"{aim}, but these cannot be trusted."
    if "overconfident" in codes or (codes & MISFITS and not fit.recalibration):
        return f"{aim}, but these are probably too narrow."
    if fit.dependence.is_allowed_for and not fit.gold_check:
        return f"{aim}. These are wide, as the raters may all make the same mistakes."
    if fit.dependence.basis in ("ignored", "saved"):
        return f"{aim}, if the raters do not make the same mistakes."
    return f"{aim}."


def _labels(fit: Result) -> str:
    ratings, labels = fit.ratings, fit.labels
    said = []
    if right := expected_right(fit):
        claim = f"{roughly(right)} should be right, by the model's own estimate."
        said.append(
            f"Gold items aside, {claim}" if ratings.n_gold else claim.capitalize()
        )
    if fit.gold_check:
        said.append(repr(fit.gold_check))
    if unsure := ratings.counts[labels["probability"] < SURE].sum():
        said.append(
            f"Look again at those that are less than {SURE:.0%} sure: {unsure:,} of "
            f"{ratings.n_items:,}."
        )
    return " ".join(said)


def _raters(fit: Result) -> list[str]:
    if len(fit.raters) < 2 or not fit.ratings.answers_are_classes:
        return []
    said = ["None was found to guess, copy or answer the wrong way round."]
    if (costs := fit.raters.get("cost_of_dropping")) is not None:
        loss = round(costs.min() * (fit.ratings.n_items - fit.ratings.n_gold))
        effect = f"about {counted(loss, 'more label')}" if loss else "no more labels"
        said.append(
            f"The one who adds least is {quoted(costs.idxmin())}: without them, "
            f"{effect} would be wrong."
        )
    return said


def _gold(fit: Result, plan: pd.DataFrame) -> str:
    """Recommend the fewest gold items that halve the intervals, or else the usual."""
    amount, margins = max(n for n in plan.index if n <= USUAL_GOLD), ""
    is_narrower = False
    if (widths := plan.get("prevalence_width")) is not None:
        amount = min(widths.index[widths <= widths[0] / 2], default=amount)
        is_narrower = widths[amount] <= NARROWER * widths[0]
        now, then = (f"{50 * widths[n]:.1f}" for n in (0, amount))
        margins = (
            f"the margin of error of the classes' shares from {now} to {then} points"
        )
    items = counted(amount, "more item" if fit.ratings.n_gold else "item")
    if not amount or (fit.gold_check and not is_narrower):
        return (
            f"Settling {items} would only take {margins}." if amount and margins else ""
        )
    said = [f"If you can, have an expert settle {items}, chosen at random."]
    if not fit.gold_check:
        said.append("Only known answers can reveal a mistake that all raters share.")
    if is_narrower:
        said.insert(1, f"That should take {margins}.")
    return " ".join(said)


def _ratings(fit: Result, plan: pd.DataFrame) -> str:
    now, then = plan["accuracy"].loc[[0, 1]]
    each = (
        f"One more for each item ({fit.ratings.n_items - fit.ratings.n_gold:,} in all)"
    )
    if then - now < GAIN:
        return f"{each} would hardly improve the labels."
    return f"{each} should take the right labels from {now:.1%} to {then:.1%}."
