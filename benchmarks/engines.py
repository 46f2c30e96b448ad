"""CPU time from a DataFrame to labels, beside crowd-kit's Dawid-Skene.

The default fit, and 100 steps of our EM for Dawid-Skene, are set against 100 forced
iterations. The default by `method="map"` is set against crowd-kit's own defaults, which
mostly stop after a few. The summary is what printing the default fit then adds.
"""

import numpy as np
import pandas as pd
from common import crowd, for_crowd_kit, parser, scored_sets, show, table, timed
from crowdkit.aggregation import DawidSkene
from scipy.stats import gmean

import consensus

FORCED = {"method": "map", "max_iter": 100, "tol": 0}
LARGE = 20_000  # ratings, from which point estimates are timed too


def labelled(frame, model=None, **options):
    fit = consensus.fit(frame, model, seed=1, cores=1, **options)
    assert len(fit.labels)
    return fit


def quickest(work, *args, **options):
    return min(timed(work, *args, **options).cpu for _ in range(3))


def compared(frame):
    theirs, forced = for_crowd_kit(frame), DawidSkene(n_iter=100, tol=-np.inf)
    peer = timed(forced.fit_predict, theirs).cpu
    assert len(forced.loss_history_) == 100
    fit, _, seconds = timed(labelled, frame)
    row = {
        "ratings": len(frame),
        "crowd-kit, s": peer,
        "default, s": seconds,
        "summary, s": timed(repr, fit).cpu,
        "checks passed": int(fit.diagnostics.ok),
        "default, times faster": peer / seconds,
    }
    if len(frame) > LARGE:
        ours = quickest(labelled, frame, "dawid-skene", **FORCED)
        row["EM, times faster"] = peer / ours
        peer = quickest(lambda: DawidSkene().fit_predict(theirs))
        row["map, times faster"] = peer / quickest(labelled, frame, method="map")
    return row


def main():
    folder = parser(__doc__).parse_args().datasets
    for name in (
        "zencrowd",
        "politifact_6",
    ):  # load and compile before any clock counts
        compared(table(folder, name))

    rows = {name: compared(table(folder, name)) for name in scored_sets(folder)}
    scored = pd.DataFrame.from_dict(rows, orient="index")
    show(scored, 2)
    ratios = scored.filter(like="faster")
    means = ratios.apply(gmean, nan_policy="omit")
    show(pd.DataFrame({"geometric mean": means, "least": ratios.min()}), 2)
    print(f"The checks passed on {scored['checks passed'].sum()} of {len(scored)}.\n")

    rows = {"masc_senses": compared(table(folder, "masc_senses"))}
    rows["simulated"] = compared(crowd(1_000_000).ratings.to_frame())
    show(pd.DataFrame.from_dict(rows, orient="index"), 2)


if __name__ == "__main__":
    main()
