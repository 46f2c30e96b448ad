"""`consensus plan`: what more gold items or ratings would buy, and on which items."""

import argparse

from consensus.cli.folders import load_one
from consensus.errors import InputError
from consensus.findings import paragraph

LEGEND = (
    "Each row adds so many gold items, and so many ratings of every item. accuracy is "
    "the expected share of right labels, gold aside, and wrong the number of wrong "
    "ones. prevalence_width is the mean width of the ranges for the classes' shares."
)


def numbers(text: str) -> list[int]:
    """Read whole numbers, such as 0,50,200."""
    return [int(part) for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved fit, and what to plan or list."""
    parser.add_argument("fit", metavar="DIR", help="results of a fit, or a saved fit")
    for name, purpose in [("gold", "gold items"), ("ratings", "ratings an item")]:
        parser.add_argument(
            f"--{name}", type=numbers, metavar="N,N,...", help=f"further {purpose}"
        )
    lists = parser.add_argument_group("or print items, as CSV")
    either = lists.add_mutually_exclusive_group()
    either.add_argument(
        "--settle",
        type=int,
        metavar="N",
        help="N items to settle as gold; fill in their truth, and give it to --gold",
    )
    either.add_argument(
        "--rate", type=int, metavar="N", help="the N items that most need a rating"
    )


def run(args: argparse.Namespace) -> None:
    """Print the plan, or a list of items."""
    from consensus.readers.spreadsheet import print_csv
    from consensus.workflow.fit import Fit

    fit = load_one(args.fit)
    if not isinstance(fit, Fit):
        raise InputError("A plan needs ratings that are classes, not numbers.")
    if args.settle is not None:
        print_csv(fit.next_to_settle(args.settle).reset_index())
    elif args.rate is not None:
        print_csv(fit.next_to_rate(args.rate).reset_index())
    else:
        table = fit.plan(args.gold, args.ratings)
        formats = {"wrong": "{:,.0f}".format}
        print(table.to_string(formatters=formats, float_format="{:.3f}".format))
        print(f"\n{paragraph(LEGEND)}")
