"""Saving and loading numeric fits. docs/saved-fits.md describes the format."""

import os
from dataclasses import asdict
from typing import TypeVar

from consensus.diagnostics.summary import Diagnostics
from consensus.engines.settings import Settings
from consensus.models.normal import BoundNormal, Normal
from consensus.models.normal.counting import Counting
from consensus.models.normal.units import Units
from consensus.ratings import Measurements
from consensus.results import archive, names
from consensus.results.archive import Arrays, Record
from consensus.results.numeric.result import NumericResult

_CODES = ("item", "rater", "rating", "gold", "group")
_NAMES = ("items", "raters", "groups")
_FACTS = ("notes", "numbered_raters", "text")

Loaded = TypeVar("Loaded", bound=NumericResult)


def save(fit: NumericResult, path: str | os.PathLike) -> None:
    """Write a fit to a file, or into a folder; see `NormalFit.save`."""
    ratings, bound = fit.ratings, fit.bound
    arrays = {f"ratings/{name}": getattr(ratings, name) for name in _CODES}
    record = {
        "model": {"kind": Normal.__name__, **asdict(bound.model)},
        "settings": asdict(fit.settings),
        "diagnostics": fit.diagnostics.to_dict(),
        "names": {axis: names.to_record(getattr(ratings, axis)) for axis in _NAMES},
        "ratings": {fact: getattr(ratings, fact) for fact in _FACTS},
        "units": bound.units._asdict(),
        "counting": asdict(bound.counting),
        "thin": fit.posterior.thin,
    }
    archive.write(path, record, arrays | archive.posterior_arrays(fit.posterior))


def is_numeric(record: Record) -> bool:
    """Tell whether a saved fit is of numeric ratings."""
    return record["model"].get("kind") == Normal.__name__


def rebuilt(kind: type[Loaded], record: Record, arrays: Arrays) -> Loaded:
    """Return a saved fit as a `kind` of result."""
    axes = {axis: names.from_record(record["names"][axis]) for axis in _NAMES}
    codes = archive.within(arrays, "ratings")
    bound = BoundNormal(
        Normal(record["model"]["shift_sd"]),
        Measurements.from_codes(**codes, **axes, **record["ratings"]),
        Counting(**record["counting"]),
        Units(**record["units"]),
    )
    return kind(
        bound,
        Settings(**record["settings"]),
        archive.posterior_from(arrays, record["thin"]),
        Diagnostics.from_dict(record["diagnostics"]),
    )
