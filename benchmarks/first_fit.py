"""What a newcomer waits for: a first fit with empty caches, the download aside.

Times are in CPU seconds, and in builds of textbook.stan with CmdStan's default flags.
With --flags: what each build flag costs, and what it buys in a fit of Dawid-Skene.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from common import show, timed

import consensus
from consensus import toolchain
from consensus.resources import DATA
from consensus.toolchain import build
from consensus.toolchain.cmdstan import find_or_install

TEXTBOOK = Path(__file__).with_name("textbook.stan")
FITS = {
    "default": [],
    "Dawid-Skene by HMC": ["--model", "dawid-skene", "--method", "hmc"],
}
FLAGS = {
    "CmdStan's default": build.Flags(),
    "stanc --O1": build.Flags(build.TUNED.stanc),
    "and no range checks": build.TUNED,
    "and this processor": build.NATIVE,
}


@contextmanager
def empty_cache():
    """Forget all but CmdStan itself."""
    stan = {"CMDSTAN": str(find_or_install().home), "NUMBA_CACHE_DIR": ""}
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, stan, CONSENSUS_CACHE=folder),
    ):
        yield Path(folder)


def first_fits():
    with empty_cache():
        unit = timed(toolchain.program, TEXTBOOK, tuned=False).cpu
    seconds = {"textbook.stan": {"first": unit}}
    for name, options in FITS.items():
        with empty_cache() as folder:
            words = [Path(sys.executable).with_name("consensus"), "fit", *options]
            words += [DATA / "anesthesia.csv", "--seed", "1", "--out", folder / "out"]
            seconds[name] = {
                run: timed(subprocess.run, words, capture_output=True, check=True).cpu
                for run in ("first", "second")
            }
    table = pd.DataFrame(seconds).T
    show(table.assign(builds=table["first"] / unit), 2)


def flags():
    problems = {
        "small": consensus.datasets.anesthesia(),
        "large": consensus.simulate(1000, 100, 4, ratings_per_item=8, seed=1).ratings,
    }

    def fit(ratings):
        return consensus.fit(ratings, "dawid-skene", method="hmc", draws=1000, seed=1)

    fit(problems["small"])  # so that numba is ready
    seconds = {}
    for name, chosen in FLAGS.items():
        with empty_cache(), patch.multiple(build, TUNED=chosen, NATIVE=chosen):
            seconds[name] = {"build": timed(toolchain.program, "dawid_skene").cpu}
            seconds[name] |= {size: timed(fit, r).cpu for size, r in problems.items()}
    show(pd.DataFrame(seconds).T, 2)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--flags", action="store_true")
    flags() if options.parse_args().flags else first_fits()
