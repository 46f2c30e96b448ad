"""The file that holds a saved fit of any kind: arrays, and one JSON record."""

import json
import os
import secrets
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from consensus.engines.posterior import Posterior
from consensus.errors import InputError

Record = dict[str, Any]
Arrays = dict[str, np.ndarray]
Loaded = TypeVar("Loaded")

FORMAT, VERSION = "consensus-fit", 2
FILE_NAME = "fit.npz"  # in a folder of results
_RECORD = "fit.json"
_BY_NAME = ("mean", "sd", "draws", "statistics", "starts")


def write(path: str | os.PathLike, record: Record, arrays: dict[str, Any]) -> None:
    """Write a file, or one into a folder, whole or not at all."""
    path = _file(path)
    record = {"format": FORMAT, "version": VERSION, **record, "arrays": list(arrays)}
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


def read(
    path: str | os.PathLike, rebuild: Callable[[Record, Arrays], Loaded]
) -> Loaded:
    """Rebuild a fit of any format up to ours; if that fails, the file is damaged."""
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
                    # Format 2 lists its arrays, so that a missing one is noticed.
                    names = record["arrays"] if version > 1 else {*archive} - {_RECORD}
                    return rebuild(record, {name: archive[name] for name in names})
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


def within(arrays: Arrays, part: str) -> dict[str, Any]:
    """Return the arrays whose names begin with a part and a slash, by what follows."""
    paths = ((name.partition("/"), array) for name, array in arrays.items())
    return {name: array for (folder, _, name), array in paths if folder == part}


def posterior_arrays(posterior: Posterior) -> Arrays:
    """Return all of a posterior but its `thin`."""
    parts = {part: getattr(posterior, part) or {} for part in _BY_NAME}
    return {f"{part}/{n}": a for part in parts for n, a in parts[part].items()}


def posterior_from(arrays: Arrays, thin: int) -> Posterior:
    """Undo `posterior_arrays`."""
    mean, sd, draws, statistics, starts = (within(arrays, part) for part in _BY_NAME)
    return Posterior(mean, sd or None, draws, thin, statistics, starts)


def _file(path: str | os.PathLike) -> Path:
    names_a_folder = os.fspath(path).endswith(("/", os.sep))
    path = Path(path).expanduser()
    return path / FILE_NAME if names_a_folder or path.is_dir() else path
