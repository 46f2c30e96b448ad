"""`Fit`: a result, with the things that a user can go on to do with it."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from consensus.engines.settings import FIT_OPTIONS, cores_to_use, seed_or_new
from consensus.readers.merging import extended
from consensus.results import storage, summary
from consensus.results.decisions import Decisions
from consensus.results.result import Result
from consensus.workflow.estimation import warn_if_failed
from consensus.workflow.pipeline import fit_ratings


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

    @classmethod
    def of(cls, result: Result, earlier: Result | None = None) -> "Fit":
        """Give a result the methods of a fit."""
        parts = {field.name: getattr(result, field.name) for field in fields(Result)}
        return cls(**parts, earlier=earlier)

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
        changed = {name: options.pop(name) for name in FIT_OPTIONS if name in options}
        cores = cores_to_use(changed.pop("cores", None))
        # The ratings may have outgrown HMC.
        method = "auto" if self.settings.method == "hmc" else self.settings.method
        seed = seed_or_new(changed.pop("seed", self.settings.seed))
        settings = replace(replace(self.settings, method=method, seed=seed), **changed)
        both = extended(self.ratings, ratings, **options)
        result = fit_ratings(both, self.model, settings, cores, self)
        warn_if_failed(result.diagnostics)
        # Without its own past, or a long run of updates would keep every fit.
        return Fit.of(result, Fit.of(self) if self.earlier else self)

    def report(self, path: str | os.PathLike, *, anonymise: bool = False) -> None:
        """Write the report, one self-contained HTML page, to a file.

        With `anonymise`, it calls the raters "rater 1" and so on, in the order of
        `raters`, and leaves out the notes and settings that could name them.
        """
        from consensus.report import render  # Jinja is slow to load

        page = render(self, anonymise=anonymise)
        Path(path).expanduser().write_text(page, encoding="utf-8")

    def save(self, path: str | os.PathLike) -> None:
        """Write the fit to one file, whole or not at all, for `consensus.load`.

        If `path` is a folder, or ends in a slash, the file is ``fit.npz`` in it.
        """
        storage.save(self, path)

    def __repr__(self) -> str:
        return summary.text(self)

    def _repr_html_(self) -> str:
        return summary.html(self)
