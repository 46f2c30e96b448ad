"""Options that are declared in tables, and passed on only if the user gave them."""

import argparse
from typing import Any

Table = dict[str, dict[str, Any]]


def add_options(parser: Any, options: Table) -> None:
    """Add a table of options, by keyword, to a parser or a group."""
    for name, settings in options.items():
        parser.add_argument(f"--{name.replace('_', '-')}", **settings)


def given(args: argparse.Namespace, options: Table) -> dict[str, Any]:
    """Return those of the options that the user gave, as keyword arguments."""
    return {n: getattr(args, n) for n in options if getattr(args, n) is not None}
