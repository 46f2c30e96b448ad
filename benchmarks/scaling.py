"""Time and peak memory of the default fit, from a file, each in a new process."""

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
JOB = """
import json, pathlib, re, sys, time, warnings, consensus
warnings.simplefilter("ignore")
start = time.perf_counter()
fit = consensus.fit(sys.argv[1], seed=1)
fit.labels, fit.raters
seconds = time.perf_counter() - start
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(json.dumps({"seconds": seconds, "GB": int(peak) / 1e6, "ok": fit.diagnostics.ok}))
"""


def measure(path):
    return json.loads(subprocess.check_output([sys.executable, "-c", JOB, path]))


def main():
    folder = parser(__doc__).parse_args().datasets
    measure(folder / "bird" / "ratings.csv")  # compile
    rows = {"millionaire": measure(folder / "millionaire" / "ratings.csv")}
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000_000, 10_000_000):
            path = Path(scratch, "ratings.csv")
            write_csv(crowd(size).ratings.to_frame(), path, index=False)
            rows[f"{size:,}"] = measure(path)
        many = consensus.simulate(50_000, 20, 200, ratings_per_item=5, seed=1).ratings
        write_csv(many.to_frame(), path, index=False)
        rows["50,000 items of 200 classes"] = measure(path)
    results = pd.DataFrame.from_dict(rows, orient="index")
    show(results, 2)
    print("Growth from one million ratings to ten:")
    figures = results[["seconds", "GB"]]
    show(figures.iloc[2] / figures.iloc[1], 1)


if __name__ == "__main__":
    main()
