"""`consensus predict`: label new items with a saved fit."""

import argparse

from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.cli.writing import write_labels
from consensus.errors import InputError
from consensus.results.folder import results_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved fit, the file, the folder and the reading options."""
    parser.add_argument("fit", metavar="DIR", help="results of a fit, or a saved fit")
    parser.add_argument("--out", required=True, metavar="DIR", help="for labels.csv")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write labels.csv for the new items."""
    from pathlib import Path

    from consensus.results.storage import FILE_NAME
    from consensus.workflow.loading import load

    if (Path(args.out).expanduser() / FILE_NAME).exists():
        raise InputError(
            f"{args.out} holds a fit, whose labels.csv would be lost. "
            "Choose another --out."
        )
    with results_folder(args.out, ["labels.csv"]) as folder:
        prediction = load(args.fit).predict(args.file, **reading_options(args))
        write_labels(prediction, folder)
    print(
        f"Labelled {prediction.ratings.n_items:,} items: {Path(args.out, 'labels.csv')}"
    )
