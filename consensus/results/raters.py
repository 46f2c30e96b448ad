"""What each rater's answers are worth, and whom to remove."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr

from consensus.diagnostics import guessing
from consensus.findings import Finding, Severity
from consensus.numerics.categorical import normalised
from consensus.preparation.steps import Preparation
from consensus.ratings import Ratings
from consensus.wording import counted, listed, quoted

CONSTANT, NEARLY_CONSTANT = "always one answer", "nearly always one answer"
GUESSING, INVERTED, COPY = "no better than guessing", "inverted", "a copy"
MOSTLY = 0.8  # of a guesser's answers, for them to be nearly constant
COPYING = 2 / 3  # the correlation of two raters' errors
NAMED = 5  # raters, in a finding


def information(prevalence: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Return each rater's mutual information between class and rating, in bits."""
    answers = entr(prevalence @ confusion).sum(1)
    return np.maximum(answers - entr(confusion).sum(2) @ prevalence, 0) / np.log(2)


def on_gold(ratings: Ratings) -> dict[str, np.ndarray]:
    """Count each rater's ratings of gold items, and the share that are right."""
    tested = ratings.only(ratings.is_gold[ratings.item])
    columns = {"gold_ratings": tested.per_rater()}
    if ratings.answers_are_classes:
        right = tested.only(tested.rating == tested.gold[tested.item]).per_rater()
        with np.errstate(invalid="ignore"):
            columns["gold_accuracy"] = right / columns["gold_ratings"]
    return columns


def flags(
    ratings: Ratings,
    seen: Ratings,
    needs: Preparation,
    probabilities: np.ndarray,
    confusion: np.ndarray,
) -> pd.DataFrame:
    """Return each rater's ``flag`` and, for a copy, the position of the ``original``.

    `seen` is the rating model's ratings, whose groups may be batches of the user's.
    """
    flag, original = np.full((2, len(ratings.raters)), "", object)
    if ratings.answers_are_classes and not ratings.anonymous:
        members = np.zeros((seen.shape[0], len(ratings.classes)))
        np.add.at(members, seen.group, probabilities * ratings.counts[:, None])
        grouped = replace(ratings, group=seen.group, groups=seen.groups)
        found = guessing.suspects(grouped, normalised(members + 0.5), confusion)
        commonest = normalised(ratings.answers() + 1e-9).max(1)
        reasons = np.select(
            [commonest > 1 - 1e-6, commonest > MOSTLY],
            [CONSTANT, NEARLY_CONSTANT],
            GUESSING,
        )
        flag[found.guessing] = reasons[found.guessing]
        flag[found.inverted] = INVERTED
        flag[needs.rules] = ""  # it is whether a rule answers that tells
    for pair in needs.pairs:
        is_copy = pair.is_sure and pair.correlation > COPYING
        if is_copy and not flag[pair.lead] + flag[pair.other]:
            flag[pair.other], original[pair.other] = COPY, pair.lead
    return pd.DataFrame({"flag": flag, "original": original}, ratings.raters)


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    """Sort `Fit.raters` by accuracy, or else by information, with the flagged last."""
    merit = table.get("accuracy", table["information"])
    return table.iloc[np.lexsort([-table["ratings"], -merit, table["flag"] != ""])]


def findings(table: pd.DataFrame, workload: np.ndarray) -> Iterator[Finding]:
    """Name the flagged raters, given their `flags`; the busiest come first."""
    flagged = table.iloc[np.argsort(-workload, kind="stable")].query("flag != ''")
    if flagged.empty:
        return
    # Someone who is reliably wrong tells as much as someone who is reliably right.
    is_inverted = flagged["flag"] == INVERTED
    useless, inverted = flagged[~is_inverted], flagged.index[is_inverted]
    named = [
        f"{quoted(name)} ({flag}"
        + (f" of {quoted(table.index[original])})" if flag == COPY else ")")
        for name, flag, original in useless.head(NAMED).itertuples()
    ]
    more = f" and {len(useless) - NAMED:,} more" * (len(useless) > NAMED)
    stop = f"Stop using {counted(len(useless), 'rater')}: {', '.join(named)}{more}."
    check = (
        f"The answers of {listed(inverted, NAMED)} go the wrong way round: check "
        "whether they misread the task, or were miscoded."
    )
    yield Finding(
        "flagged-raters",
        Severity.CAUTION,
        " ".join([stop] * bool(named) + [check] * bool(len(inverted))),
        "The results already allow for them.",
        {"raters": flagged.index.tolist(), "flags": flagged["flag"].tolist()},
    )
