"""`consensus stan`: write a Stan program to start from, and the ratings as data."""

import argparse
import json

from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.results.folder import results_folder

PROGRAM, DATA, NAMES = "dawid_skene.stan", "data.json", "names.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, the folder, and the options for reading."""
    parser.add_argument("--out", required=True, metavar="DIR", help="folder to write")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write the program, its data, and the names behind the data's numbers."""
    from consensus.models.program import StanProgram
    from consensus.models.program.data import plain_data
    from consensus.readers import read
    from consensus.results.archive import plain

    ratings = read(args.file, **reading_options(args))
    axes = "raters", "classes", "categories"
    records = {
        DATA: plain_data(ratings, takes_counts=True, more={}),
        NAMES: {axis: getattr(ratings, axis).tolist() for axis in axes},
    }
    with results_folder(args.out, [PROGRAM, *records]) as folder:
        (folder / PROGRAM).write_text(StanProgram.starter(), encoding="utf-8")
        for name, record in records.items():
            (folder / name).write_text(json.dumps(record, default=plain) + "\n")
    print(
        f"Wrote {PROGRAM}, {DATA} and {NAMES} in {args.out}. Edit the program, and "
        "give it to consensus fit with --stan."
    )
