"""The `consensus` command.

Each command is a module with `add_arguments(parser)` and `run(args)`. They import
the library only when run, so that help and usage errors are immediate.
"""

import argparse
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from consensus.errors import InputError, ToolchainError
from consensus.scratch import exiting_on_termination

COMMANDS = {
    "fit": "find the labels, their probabilities and each rater's accuracy",
    "fit-each": "fit each question of a file, or each tag, by itself",
    "fit-normal": "find true values from ratings that are numbers",
    "predict": "label new items with a saved fit",
    "update": "refit a saved fit with new ratings, and say what changed",
    "plan": "say what more gold items or ratings would buy",
    "compare": "rank models by how well they predict left-out items",
    "convert": "print the ratings as they were read",
    "simulate": "make ratings whose truth is known",
    "stan": "write a Stan program to edit, and the ratings as its data",
    "case-study": "reproduce Betancourt's Consensus Modeling chapter",
    "doctor": "report the state of the Stan toolchain",
}
FAILED, BAD_INPUT, CHECKS_FAILED, INTERRUPTED = 1, 2, 3, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message} (see {self.prog} --help)\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="consensus",
        description="True labels, honest probabilities and rater quality "
        "from imperfect ratings.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name in argv[:1]:
            module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    args = _parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may lie outside its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("consensus"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with exiting_on_termination(), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: log.warning("%s", text)
            return args.run(args) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted: drop the unflushed rest.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, ToolchainError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    finally:
        log.removeHandler(handler)
