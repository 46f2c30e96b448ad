"""`consensus compare`: fit several models to a file, and print their ranking."""

import argparse

from consensus.cli.fitting import MODEL_NAMES, SAMPLING
from consensus.cli.options import add_options, given
from consensus.cli.reading import add_reading_arguments, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, the models, and the options for reading and sampling."""
    parser.add_argument(
        "--models",
        metavar="A,B,...",
        help=f"two or more of {MODEL_NAMES} "
        "(default: all but ordinal, mace and random-effects)",
    )
    add_reading_arguments(parser)
    add_options(parser.add_argument_group("sampling"), SAMPLING)


def run(args: argparse.Namespace) -> None:
    """Print the table of `consensus.compare`, and how to read it."""
    from consensus.workflow.comparison import compare

    options = reading_options(args) | given(args, SAMPLING)
    if args.models:
        options["models"] = [name.strip() for name in args.models.split(",")]
    table = compare(args.file, **options)
    percent = {"bad_k": lambda share: f"{100 * share:.3g}%"}
    print(table.to_string(float_format="{:.2f}".format, formatters=percent))
    close = table.index[1:][table["elpd_diff"].abs()[1:] < 2 * table["se_diff"][1:]]
    rivals = f"; {', '.join(close)} cannot be told from it" if len(close) else ""
    print(f"\n{table.index[0]} predicts left-out items best{rivals}.")
