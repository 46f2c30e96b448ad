"""`consensus predict`: label new items with a saved fit, or find their true values."""

import argparse
from pathlib import Path

from consensus.cli.folders import load_one, spare_fit, spare_questions
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.cli.writing import write_labels
from consensus.results.folder import results_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved fit, the file, the folder and the reading options."""
    parser.add_argument("fit", metavar="DIR", help="results of a fit, or a saved fit")
    parser.add_argument(
        "--out",
        required=True,
        metavar="DIR",
        help="for labels.csv, or items.csv if the ratings are numbers",
    )
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write labels.csv, or items.csv, for the new items."""
    from consensus.readers.spreadsheet import write_csv
    from consensus.results.labelling import Labelling
    from consensus.workflow.normal_fit import NormalFit

    fit = load_one(args.fit)
    name = "items.csv" if isinstance(fit, NormalFit) else "labels.csv"
    spare_fit(args.out, name)
    spare_questions(args.out)
    with results_folder(args.out, [name]) as folder:
        prediction = fit.predict(args.file, **reading_options(args))
        if isinstance(prediction, Labelling):
            write_labels(prediction, folder)
        else:
            write_csv(prediction.items, folder / name)
    verb = "Labelled" if isinstance(prediction, Labelling) else "Scored"
    print(f"{verb} {prediction.ratings.n_items:,} items: {Path(args.out, name)}")
