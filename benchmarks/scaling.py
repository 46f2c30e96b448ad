"""Time and peak memory of the default fit, from a file, each in a new process.

With --limits, it is the whole command that is measured, on an input at the limits on
both raters and items. That needs ten minutes, and 7 GB of disk.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import crowd, parser, show

import consensus
from consensus.readers.spreadsheet import write_csv

# The high-water mark in /proc, unlike getrusage's, owes nothing to the parent process.
FRAME = """
import json, pathlib, re, sys, time, warnings, consensus, consensus.cli
warnings.simplefilter("ignore")
start = time.perf_counter()
{job}
seconds = time.perf_counter() - start
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(json.dumps(dict(seconds=seconds, GB=int(peak) * 1024 / 1e9, ok=ok)))
"""
FIT = """
fit = consensus.fit(sys.argv[1], seed=1)
fit.labels, fit.raters
ok = fit.diagnostics.ok
"""
COMMAND = 'ok = not consensus.cli.main(["fit", "--seed=1", *sys.argv[1:]])'
LARGEST = 500_000, 500, 200  # items, raters and classes
# The draws that are kept are limited, so short chains need about as much memory as any.
BRIEFLY = "--warmup=4", "--draws=6"


def measure(path, *options, job=FIT):
    program = [sys.executable, "-c", FRAME.format(job=job), path, *options]
    return json.loads(subprocess.check_output(program).splitlines()[-1])


def write_simulated(shape, path):
    made = consensus.simulate(*shape, ratings_per_item=5, seed=1)
    write_csv(made.ratings.to_frame(), path, index=False)


def at_the_limits(small):
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "ratings.csv"), f"--out={scratch}/results"
        write_simulated(LARGEST, path)
        measure(small, out, job=COMMAND)  # compile
        print(measure(path, out, *BRIEFLY, job=COMMAND))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--limits", action="store_true")
    given = arguments.parse_args()
    folder = given.datasets
    if given.limits:
        at_the_limits(folder / "labelme" / "ratings.csv")
        return
    measure(folder / "bird" / "ratings.csv")  # compile
    rows = {"millionaire": measure(folder / "millionaire" / "ratings.csv")}
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000_000, 10_000_000):
            path = Path(scratch, "ratings.csv")
            write_csv(crowd(size).ratings.to_frame(), path, index=False)
            rows[f"{size:,}"] = measure(path)
        write_simulated((50_000, 20, 200), path)
        rows["50,000 items of 200 classes"] = measure(path)
    results = pd.DataFrame.from_dict(rows, orient="index")
    show(results, 2)
    print("Growth from one million ratings to ten:")
    figures = results[["seconds", "GB"]]
    show(figures.iloc[2] / figures.iloc[1], 1)


if __name__ == "__main__":
    main()
