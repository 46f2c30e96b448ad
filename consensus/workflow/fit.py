"""`Fit`: a result, with the things that a user can go on to do with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from consensus.engines.settings import FIT_OPTIONS, OPTIMISERS, cores_to_use
from consensus.readers.merging import extended
from consensus.results import storage, summary
from consensus.results.changes import first_guess
from consensus.results.decisions import Decisions
from consensus.workflow.estimation import warn_if_failed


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

    def update(self, ratings: Any = None, **options: Any) -> "Fit":
        """Fit the old ratings and some new ones together, starting from this fit.

        A record that the fit already has counts once, so the new ratings may be an
        export of everything so far.

        Parameters
        ----------
        ratings : Ratings, path, DataFrame or 2-D array, optional
            Anything that `consensus.read` takes. Leave it out to add only `gold`.
        **options
            Those of `consensus.fit` and `consensus.read`; this fit's settings stand
            for any of the former that are left out. With ``repeats="last"``, a rater's
            new rating of an item replaces their old one.

        Returns
        -------
        Fit
            A new one, whose `changes` say which labels and raters changed.
        """
        from consensus.workflow.fitting import fit_ratings

        changed = {name: options.pop(name) for name in FIT_OPTIONS if name in options}
        cores = cores_to_use(changed.pop("cores", None))
        # The ratings may have outgrown HMC.
        method = "auto" if self.settings.method == "hmc" else self.settings.method
        settings = replace(replace(self.settings, method=method), **changed)
        both = extended(self.ratings, ratings, **options)
        # EM starts afresh: it is quick, and its optimum can depend on its start.
        is_warm = settings.method not in OPTIMISERS and self.diagnostics.ok
        is_warm &= both.classes.equals(self.ratings.classes)
        guess = first_guess(self, both) if is_warm else None
        fit = fit_ratings(both, self.model, settings, cores, guess)
        warn_if_failed(fit.diagnostics)
        # Without its own past, or a long run of updates would keep every fit.
        return replace(
            fit, earlier=replace(self, earlier=None) if self.earlier else self
        )

    def report(self, path: str | os.PathLike, *, anonymise: bool = False) -> None:
        """Write the report, one self-contained HTML page, to a file.

        With `anonymise`, it calls the raters "rater 1" and so on, in the order of
        `raters`, and leaves out the notes and settings that could name them.
        """
        from consensus.report import render  # Jinja is slow to load

        Path(path).write_text(render(self, anonymise=anonymise), encoding="utf-8")

    def save(self, path: str | os.PathLike) -> None:
        """Write the fit to one file, whole or not at all, for `consensus.load`.

        If `path` is a folder, or ends in a slash, the file is ``fit.npz`` in it.
        """
        storage.save(self, path)

    def __repr__(self) -> str:
        return summary.text(self)

    def _repr_html_(self) -> str:
        return summary.html(self)
