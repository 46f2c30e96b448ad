"""Saving and loading categorical fits. docs/saved-fits.md describes the format."""

import os
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from consensus.diagnostics.summary import Diagnostics
from consensus.engines.posterior import Posterior
from consensus.engines.settings import Settings
from consensus.errors import InputError
from consensus.models import KINDS
from consensus.models.base.regression import with_regression
from consensus.preparation.steps import Preparation
from consensus.ratings import Ratings
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.evidence import Evidence, without_gold
from consensus.recalibration.mixture import Recalibration
from consensus.recalibration.prior import Prior
from consensus.results import archive, names
from consensus.results.archive import Arrays, Record
from consensus.results.migration import from_format_1
from consensus.results.result import Result

_CODES = ("item", "rater", "rating", "gold", "group", "counts")
_NAMES = ("items", "raters", "classes", "categories", "groups")
_FACTS = (
    "notes",
    "numbered_items",
    "numbered_raters",
    "positive",
    "ordered",
    "text",
    "tags",
)
_REPORTED = ("mean", "sd", "draws")

Loaded = TypeVar("Loaded", bound=Result)


def save(fit: Result, path: str | os.PathLike) -> None:
    """Write a fit to a file, or into a folder; see `Fit.save`."""
    if type(fit.model) not in KINDS.values():
        raise InputError(f"A fit of the {fit.model.name} model cannot be saved.")
    archive.write(path, *_parts(fit))


def _parts(fit: Result) -> tuple[Record, dict[str, Any]]:
    ratings, posterior = fit.ratings, fit.posterior
    arrays = {f"ratings/{name}": getattr(ratings, name) for name in _CODES}
    if ratings.predictions is not None:
        arrays["ratings/predictions"] = ratings.predictions
    covariates: list[Record] = []
    for name, column in (
        () if ratings.covariates is None else ratings.covariates.items()
    ):
        levels = column.cat.categories.tolist() if column.dtype == "category" else None
        values = column.cat.codes if levels else column
        arrays[f"covariates/{len(covariates)}"] = values.to_numpy()
        covariates.append({"name": name, "levels": levels})
    arrays |= {"probabilities": fit.item_probabilities, "ties": fit.tie_margins}
    if fit.held_out is not None:
        arrays["held_out"] = fit.held_out
    arrays |= archive.posterior_arrays(posterior)
    recalibration = None
    if fit.recalibration:
        recalibration = {
            "prior": asdict(fit.recalibration.prior),
            "gold_hidden": not fit.bound.ratings.n_gold,
            "thin": None if fit.estimates is posterior else fit.estimates.thin,
        }
    for part in _REPORTED if fit.estimates is not posterior else ():
        values = getattr(fit.estimates, part) or {}
        arrays |= {f"reported_{part}/{name}": a for name, a in values.items()}
    record = {
        "model": {"kind": type(fit.model).__name__, **asdict(fit.model)},
        "settings": asdict(fit.settings),
        "diagnostics": fit.diagnostics.to_dict(),
        "dependence": asdict(fit.dependence),
        "recalibration": recalibration,
        "preparation": None if fit.preparation is None else fit.preparation.to_dict(),
        "names": {axis: names.to_record(getattr(ratings, axis)) for axis in _NAMES},
        "ratings": {fact: getattr(ratings, fact) for fact in _FACTS},
        "covariates": covariates,
        "thin": posterior.thin,
    }
    return record, arrays


def rebuilt(kind: type[Loaded], record: Record, arrays: Arrays) -> Loaded:
    """Return a saved fit of either format as a `kind` of result."""
    if record["version"] == 1:
        record, arrays = from_format_1(record, arrays)
    within = partial(archive.within, arrays)
    axes = {axis: names.from_record(record["names"][axis]) for axis in _NAMES}
    ratings = Ratings.from_codes(**within("ratings"), **axes, **record["ratings"])
    if record["covariates"]:
        columns = zip(record["covariates"], within("covariates").values(), strict=True)
        covariates = {one["name"]: _column(one["levels"], a) for one, a in columns}
        ratings = replace(ratings, covariates=pd.DataFrame(covariates))
    model = KINDS[record["model"].pop("kind")](**record["model"])
    stage = record["recalibration"]
    seen = without_gold(ratings) if stage and stage["gold_hidden"] else ratings
    preparation = record["preparation"] and Preparation.from_dict(record["preparation"])
    posterior = archive.posterior_from(arrays, record["thin"])
    seen = preparation.apply(seen) if preparation else seen
    bound = with_regression(model.restore(seen, posterior.mean))
    dependence, recalibration = Dependence(**record["dependence"]), None
    reported = posterior
    if stage:
        evidence = Evidence(ratings, bound, posterior)
        if dependence.independence is None:
            independence = Dependence.of(evidence).independence
            dependence = replace(dependence, independence=independence)
        prior = Prior(**stage["prior"])
        recalibration = Recalibration(evidence, prior, dependence.independence)
        if stage["thin"]:
            mean, sd, draws = (within(f"reported_{part}") for part in _REPORTED)
            reported = Posterior(mean, sd or None, draws, stage["thin"])
    return kind(
        ratings=ratings,
        item_probabilities=arrays["probabilities"],
        tie_margins=arrays["ties"],
        bound=bound,
        settings=Settings(**record["settings"]),
        posterior=posterior,
        diagnostics=Diagnostics.from_dict(record["diagnostics"]),
        dependence=dependence,
        recalibration=recalibration,
        held_out=arrays.get("held_out"),
        saved_estimates=reported,
        preparation=preparation,
    )


def _column(levels: list[str] | None, values: np.ndarray) -> Any:
    return pd.Categorical.from_codes(values, levels) if levels else values
