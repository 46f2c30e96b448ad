"""Wall time from a DataFrame to labels, beside 100 forced iterations of crowd-kit's EM.

Our EM also runs 100 iterations, with Dawid-Skene and with the default model. On a
million ratings, the default full posterior runs too.
"""

import numpy as np
import pandas as pd
from common import crowd, for_crowd_kit, parser, scored_sets, show, table, timed
from crowdkit.aggregation import DawidSkene

import consensus

FORCED = {"method": "map", "max_iter": 100, "tol": 0, "seed": 1}


def labels(frame, model=None, **options):
    fit = consensus.fit(frame, model, **options)
    return fit.labels, fit.diagnostics.ok


def crowd_kit(frame):
    peer = DawidSkene(n_iter=100, tol=-np.inf)
    peer.fit_predict(for_crowd_kit(frame))
    assert len(peer.loss_history_) == 100


def main():
    folder = parser(__doc__).parse_args().datasets
    frames = {
        name: table(folder, name) for name in [*scored_sets(folder), "masc_senses"]
    }
    frames["simulated"] = crowd(1_000_000).ratings.to_frame()
    for method in ("map", "gibbs"):  # compile before any clock starts
        labels(frames["bird"], method=method)

    rows = {}
    for name, frame in frames.items():
        if len(frame) <= 20_000:
            continue
        peer = timed(crowd_kit, frame).wall
        row = rows[name] = {"ratings": len(frame), "crowd-kit, s": peer}
        for label, model in [("Dawid-Skene", "dawid-skene"), ("default", None)]:
            times = [timed(labels, frame, model, **FORCED).wall for _ in range(3)]
            row[f"EM {label}, times faster"] = peer / np.median(times)
        if len(frame) >= 1_000_000:
            (_, ok), seconds, _ = timed(labels, frame, seed=1)
            row |= {"posterior, times faster": peer / seconds, "checks passed": ok}
    show(pd.DataFrame.from_dict(rows, orient="index"), 1)


if __name__ == "__main__":
    main()
