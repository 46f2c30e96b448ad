"""`NormalFit`: a numeric result, with what a user can go on to do with it."""

import os
from dataclasses import dataclass
from pathlib import Path

from consensus.results.numeric import storage, summary
from consensus.results.numeric.result import NumericResult


@dataclass(frozen=True, eq=False, repr=False)
class NormalFit(NumericResult):
    """True values, raters, groups and checks. It prints as a short summary.

    Tables are worked out when first asked for.

    Attributes
    ----------
    ratings : Measurements
        What was fitted.
    settings : Settings
        The method that ran, the seed, and the other options.
    findings : list of Finding
        All that the checks found, gravest first.
    diagnostics : Diagnostics
        Whether the computation can be trusted.
    """

    def report(self, path: str | os.PathLike, anonymise: bool = False) -> None:
        """Write the report, one self-contained HTML page, to a file.

        With `anonymise`, the raters are "rater 1", "rater 2" and so on, in the order
        of `raters`.
        """
        from consensus.report.numeric import render  # Jinja is slow to load

        Path(path).write_text(render(self, anonymise), encoding="utf-8")

    def save(self, path: str | os.PathLike) -> None:
        """Write the fit to one file, whole or not at all, for `consensus.load`.

        If `path` is a folder, or ends in a slash, the file is ``fit.npz`` in it.
        """
        storage.save(self, path)

    def __repr__(self) -> str:
        return summary.text(self)
