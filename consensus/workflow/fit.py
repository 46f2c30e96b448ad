"""`Fit`: a result, with the things that a user can go on to do with it."""

import os
from dataclasses import dataclass
from pathlib import Path

from consensus.results import storage, summary
from consensus.results.decisions import Decisions


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Decisions):
    """Labels, raters, prevalence and checks. It prints as a short summary.

    Tables are worked out when first asked for. A point estimate's have the estimate
    under ``mean``, and no ``sd``, ``lower`` or ``upper``.

    Attributes
    ----------
    ratings : Ratings
        What was fitted.
    model : Model
        It prints with its priors.
    settings : Settings
        The method that ran, the seed, and the other options.
    findings : list of Finding
        All that the checks found, gravest first.
    diagnostics : Diagnostics
        Whether the computation can be trusted.
    dependence : Dependence
        What was found of raters who err together.
    """

    def report(self, path: str | os.PathLike) -> None:
        """Write the report, one self-contained HTML page, to a file."""
        from consensus.report import render  # Jinja is slow to load

        Path(path).write_text(render(self), encoding="utf-8")

    def save(self, path: str | os.PathLike) -> None:
        """Write the fit to one file, whole or not at all, for `consensus.load`.

        If `path` is a folder, or ends in a slash, the file is ``fit.npz`` in it.
        """
        storage.save(self, path)

    def __repr__(self) -> str:
        return summary.text(self)

    def _repr_html_(self) -> str:
        return summary.html(self)
