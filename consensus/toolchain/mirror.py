"""Where the user's conda or mamba would get conda-forge. Rattler reads no .condarc."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import yaml

from consensus.errors import ToolchainError

CHANNEL = "conda-forge"

# Where conda and mamba look; a later file overrides an earlier one.
_SYSTEM = (
    ["$PROGRAMDATA/conda"]
    if sys.platform == "win32"
    else ["/etc/conda", "/var/lib/conda"]
)
_NAMES = [".condarc", "condarc", "condarc.d", ".mambarc"]
_ROOTS = [*_SYSTEM, "$CONDA_ROOT", "$MAMBA_ROOT_PREFIX"]
_USER = ["$XDG_CONFIG_HOME/conda", "~/.config/conda", "~/.conda"]
SEARCH_PATH = [
    *(f"{folder}/{name}" for folder in [*_ROOTS, *_USER] for name in _NAMES),
    *("~/.condarc", "~/.mambarc"),
    *(f"$CONDA_PREFIX/{name}" for name in _NAMES),
    *("$CONDARC", "$MAMBARC"),
]


def channel() -> str:
    """Return the address of the user's mirror of conda-forge, or else its name."""
    sources = [_variables(), *map(_read, reversed(list(_files())))]

    def given(key: str) -> Iterator[str]:
        """Yield a setting's values for conda-forge, the strongest first."""
        for settings in sources:
            value = settings.get(key)
            value = value.get(CHANNEL) if isinstance(value, dict) else value
            for text in value if isinstance(value, list) else [value]:
                if text and isinstance(text, str):
                    yield os.path.expandvars(text).strip().rstrip("/")

    # A company's copy often has a longer name, such as conda-forge-remote.
    listed = (c for c in given("channels") if CHANNEL in c.rpartition("/")[2])
    whole = [
        next(listed, ""),
        *given("custom_multichannels"),
        *given("mirrored_channels"),
    ]
    parents = [*given("custom_channels"), *given("channel_alias")]
    below = [f"{parent.removesuffix(f'/{CHANNEL}')}/{CHANNEL}" for parent in parents]
    addresses = (a for a in whole + below if "://" in a or Path(a).is_absolute())
    return next(addresses, CHANNEL)


def without_secrets(text: str) -> str:
    """Cut each address down to its host, as any other part may hold a password."""
    return re.sub(r"(\w+://)(?:\S*@)?([^/?\s]*)\S*", r"\1\2", text)


def _variables() -> dict[str, Any]:
    def either(name: str) -> str:
        return os.environ.get(f"CONDA_{name}") or os.environ.get(f"MAMBA_{name}", "")

    return {
        "channels": either("CHANNELS").split(","),
        "channel_alias": either("CHANNEL_ALIAS"),
    }


def _files() -> Iterator[Path]:
    variables = {name: value for name, value in os.environ.items() if value}
    if conda := variables.get("CONDA_EXE"):  # conda sets CONDA_ROOT only for itself
        variables.setdefault("CONDA_ROOT", str(Path(conda).parent.parent))
    for place in SEARCH_PATH:
        with suppress(KeyError, OSError):  # an unset variable, or a closed folder
            path = Path(Template(place).substitute(variables)).expanduser()
            yield from [path] if path.is_file() else sorted(path.glob("*.y*ml"))


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(file.read_bytes()) or {})
    except (OSError, yaml.YAMLError, TypeError, ValueError):
        # Going on might bypass a mirror; and YAML's message quotes the file.
        raise ToolchainError(
            f"Cannot read the conda settings in {file}. Correct or remove that file."
        ) from None
