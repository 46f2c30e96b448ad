"""Saving and loading fits. docs/saved-fits.md describes the format."""

import json
import os
import secrets
import zipfile
from dataclasses import asdict, replace
from pathlib import Path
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
from consensus.results import names
from consensus.results.migration import Arrays, Record, from_format_1
from consensus.results.result import Result

FORMAT, VERSION = "consensus-fit", 2
FILE_NAME = "fit.npz"  # in a folder of results
_RECORD = "fit.json"
_CODES = ("item", "rater", "rating", "gold", "group", "counts")
_NAMES = ("items", "raters", "classes", "categories", "groups")
_FACTS = ("notes", "numbered_raters", "positive", "ordered", "text")
_REPORTED = ("mean", "sd", "draws")
_BY_NAME = (*_REPORTED, "statistics", "starts")

Loaded = TypeVar("Loaded", bound=Result)


def save(fit: Result, path: str | os.PathLike) -> None:
    """Write a fit to a file, or into a folder; see `Fit.save`."""
    if type(fit.model) not in KINDS.values():
        raise InputError(f"A fit of the {fit.model.name} model cannot be saved.")
    path, (record, arrays) = _file(path), _parts(fit)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as stream:
            np.savez(stream, **arrays)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(
                zipfile.ZipInfo(_RECORD), json.dumps(record, default=plain)
            )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike, kind: type[Loaded]) -> Loaded:
    """Read a fit of any format up to ours, as a `kind` of result."""
    path = _file(path)
    if not path.is_file():
        raise InputError(f"There is no saved fit at {path}.")
    with path.open("rb") as stream:
        try:
            with np.lib.npyio.NpzFile(stream) as archive:
                record = json.loads(bytes(archive[_RECORD]))
                if record["format"] != FORMAT:
                    raise KeyError(FORMAT)
                if (version := record["version"]) <= VERSION:
                    arrays = {
                        name: archive[name] for name in archive if name != _RECORD
                    }
                    if version == 1:
                        record, arrays = from_format_1(record, arrays)
                    return _rebuilt(kind, record, arrays)
        except MemoryError:
            raise
        except Exception as error:  # ZIP, NumPy and JSON have dozens between them
            raise InputError(
                f"{path} is truncated or damaged, or is not a saved fit ({error})."
            ) from error
    raise InputError(
        f"{path} is in format {version}, from a newer version of consensus; this one "
        f"reads formats up to {VERSION}. Upgrade to load it."
    )


def plain(value: Any) -> Any:
    """Return what JSON has no type for as numbers, or else as its text."""
    is_numeric = isinstance(value, np.number | np.bool_ | np.ndarray | pd.Index)
    return value.tolist() if is_numeric else str(value)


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
    for part in _BY_NAME:
        arrays |= {
            f"{part}/{n}": a for n, a in (getattr(posterior, part) or {}).items()
        }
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
        "format": FORMAT,
        "version": VERSION,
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
        "arrays": list(arrays),
    }
    return record, arrays


def _rebuilt(kind: type[Loaded], record: Record, arrays: Arrays) -> Loaded:
    arrays = {name: arrays[name] for name in record["arrays"]}  # none may be missing

    def within(part: str) -> dict[str, Any]:
        paths = ((name.partition("/"), array) for name, array in arrays.items())
        return {name: array for (folder, _, name), array in paths if folder == part}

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
    mean, sd, draws, statistics, starts = map(within, _BY_NAME)
    seen = preparation.apply(seen) if preparation else seen
    bound = with_regression(model.restore(seen, mean))
    posterior = Posterior(mean, sd or None, draws, record["thin"], statistics, starts)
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


def _file(path: str | os.PathLike) -> Path:
    names_a_folder = os.fspath(path).endswith(("/", os.sep))
    path = Path(path).expanduser()
    return path / FILE_NAME if names_a_folder or path.is_dir() else path
