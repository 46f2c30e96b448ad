"""`fit_each`: a fit for each question of a source, or for each tag."""

import logging
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from consensus.engines.settings import FIT_OPTIONS, seed_or_new
from consensus.errors import FitWarning, InputError
from consensus.models.base.model import Model
from consensus.progress import progress_bar
from consensus.readers.each import read_each
from consensus.results import summary
from consensus.results.each import Results
from consensus.results.each_summary import parts_of
from consensus.wording import listed, quoted
from consensus.workflow.fit import Fit
from consensus.workflow.fitting import fit

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Results[Fit]):
    """A mapping from each question to its `Fit`. It prints as a short summary.

    Its tables join those of the fits, with ``question`` as the outer index level.

    Attributes
    ----------
    skipped : dict
        For each question that could not be fitted, the reason.
    notes : tuple of str
        What was passed over in the source. Each fit's `Ratings.notes` has the rest.
    """

    def report(self, path: str | os.PathLike, *, anonymise: bool = False) -> None:
        """Write the report on all the questions, one self-contained HTML page.

        With `anonymise`, raters are "rater 1" and on, in the order of `by_rater`.
        """
        from consensus.report.each import render  # Jinja is slow to load

        page = render(self, anonymise=anonymise)
        Path(path).expanduser().write_text(page, encoding="utf-8")

    def __repr__(self) -> str:
        return summary.as_text(parts_of(self))

    def _repr_html_(self) -> str:
        return summary.as_html(parts_of(self))


def fit_each(
    ratings: Any,
    model: Model | str | None = None,
    *,
    question: Any = None,
    multilabel: str | bool | None = None,
    seed: int | None = None,
    **options: Any,
) -> Fits:
    """Fit each question of a source by itself, or each tag as a yes or no.

    Parameters
    ----------
    ratings : path, list of paths, DataFrame or 2-D array
        A source that `consensus.read` takes, but with several questions or with tags.
    model : Model or str, optional
        As for `consensus.fit`.
    question : column name, list, path, DataFrame, Series or mapping, optional
        The column that says which question a row answers; or a list of the questions
        to fit, such as columns of answers; or each item's question. A column with a
        usual name, a column for each question, and a platform's export need none.
    multilabel : str, optional
        What parts the tags in an answer, such as ";". Lists of tags need none. A rater
        who saw an item and left a tag off said no to it.
    seed : int, optional
        Every fit has the same one. By default it is drawn, and recorded in each.
    **options
        Those of `consensus.fit` and `consensus.read`. `gold` has the columns item,
        question and truth, or a column for each question, or each item's tags. In
        `gold_column`, * stands for the question. `classes`, `positive` and
        `predictions` may be mappings by question; with tags, `classes` lists those
        to fit.

    Returns
    -------
    Fits

    Raises
    ------
    InputError
        If the source or an option cannot be used, or no question can be fitted.

    Warns
    -----
    FitWarning
        If a question could not be fitted, or the checks of a fit fail.
    """
    fitting = {name: options.pop(name) for name in FIT_OPTIONS if name in options}
    seed = seed_or_new(seed)
    read = read_each(ratings, question=question, multilabel=multilabel, **options)
    fits, skipped = {}, dict(read.skipped)
    with warnings.catch_warnings(), progress_bar("Questions", len(read.ratings)) as bar:
        warnings.simplefilter("ignore", FitWarning)  # they do not name the question
        for name, data in read.ratings.items():
            log.info("Question %s:", quoted(name))
            try:
                fits[name] = fit(data, model, seed=seed, **fitting)
            except InputError as error:
                skipped[name] = str(error).removesuffix(".")
            bar.update()
    if not fits:
        name, reason = list(skipped.items())[-1]
        raise InputError(f"No question could be fitted. For {quoted(name)}: {reason}.")
    if skipped:
        message = f"Could not fit {listed(skipped)}: `skipped` says why."
        warnings.warn(message, FitWarning, stacklevel=2)
    if failed := [name for name in fits if not fits[name].diagnostics.ok]:
        message = f"The checks failed for {listed(failed)}: `findings` says why."
        warnings.warn(message, FitWarning, stacklevel=2)
    return Fits(fits, skipped, tuple(read.tags), tuple(read.notes))
