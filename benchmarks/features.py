"""Time every public feature, through Python and the command, on five shapes of data.

Times are wall seconds, and multiples of the yardstick: crowd-kit's Dawid-Skene, at its
defaults, on the same data in the same run. "default" is a whole default fit. To keep
it short, the other posteriors have 2 chains of 50 + 50 draws, EM has 20 steps, and HMC
is left out where it would take minutes.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import crowd, for_crowd_kit, show, timed
from crowdkit.aggregation import DawidSkene

import consensus
from consensus import plots, pyanno
from consensus.models import MODELS
from consensus.readers.spreadsheet import write_csv

SHORT = {"chains": 2, "warmup": 50, "draws": 50, "seed": 1}
BRIEFLY = [f"--{name}={value}" for name, value in SHORT.items()]


def made(items, raters, classes, each):
    accuracy = np.random.default_rng(1).uniform(0.55, 0.95, raters)
    options = {
        "accuracy": accuracy,
        "prevalence": np.ones(classes) / classes,
        "seed": 1,
    }
    return consensus.simulate(items, raters, classes, ratings_per_item=each, **options)


# Each has a tenth more items than its name says, which are kept for the update.
SHAPES = {
    "300": partial(made, 66, 5, 3, 5),
    "million": partial(crowd, 1_100_000),
    "50-classes": partial(made, 5500, 40, 50, 5),
    "100k-raters": partial(made, 44_000, 100_000, 2, 5),
    "20-items": partial(made, 22, 5000, 3, 5000),
}


def command(*words):
    program = Path(sys.executable).with_name("consensus")
    done = subprocess.run([program, *map(str, words)], capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr


def draw(plot, *args, **options):
    plot(*args, **options).figure.canvas.draw()
    plt.close("all")


def fits(ratings):
    methods = ["gibbs", "map", "mle"] + ["hmc"] * (len(ratings.item) < 10_000)
    return [(model, method) for model in MODELS for method in methods]


def python_jobs(path, ratings, fit):
    saved = path.with_name("saved.npz")
    yield "read", partial(consensus.read, path)
    for model, method in fits(ratings):
        job = partial(
            consensus.fit, ratings, model, method=method, max_iter=20, **SHORT
        )
        yield f"fit {model} {method}", job
    for name in ("labels", "raters", "confusion", "checks"):
        yield name, partial(getattr, fit, name)
    yield "summary and diagnostics", partial(repr, fit)
    yield "to_arviz", fit.to_arviz
    yield "next_to_rate", fit.next_to_rate
    yield "plan", partial(fit.plan, [0, 100, 300], [0, 1])
    yield "update", partial(fit.update, path.with_name("more.csv"))
    yield "fit_each", partial(consensus.fit_each, path.with_name("questions.csv"))
    yield (
        "compare",
        partial(consensus.compare, ratings, models=["pooled", "one-coin"], **SHORT),
    )
    yield "agreement", partial(consensus.agreement, ratings)
    yield "predict", partial(fit.predict, ratings)
    yield "save", partial(fit.save, saved)
    yield "load", partial(consensus.load, saved)
    yield "report", partial(fit.report, path.with_name("report.html"))
    yield "simulate", partial(consensus.simulate, ratings)
    for name in ("confusion", "accuracy", "prevalence", "probabilities", "certainty"):
        yield f"plots.{name}", partial(draw, getattr(plots, name), fit)
    yield "fit_normal", partial(consensus.fit_normal, path, seed=1)


def pyanno_jobs(ratings):
    classes, shape = len(ratings.classes), (len(ratings.items), len(ratings.raters))
    cases = {}
    if np.prod(shape) <= 100_000_000:  # pyAnno's arrays are dense
        dense = np.full(shape, -1, np.int8)
        dense[ratings.item, ratings.rater] = ratings.rating
        for kind in (pyanno.ModelB, pyanno.ModelBt):
            cases[kind.create_initial_state(classes, shape[1], rng=1)] = dense
    for kind in (pyanno.ModelBtLoopDesign, pyanno.ModelA):
        model = kind.create_initial_state(classes, rng=1)
        cases[model] = model.generate_annotations(len(ratings.item) // 3, rng=1)
    for model, table in cases.items():
        name = f"pyanno.{type(model).__name__}"
        yield f"{name}.map", partial(model.map, table)
        yield f"{name}.infer_labels", partial(model.infer_labels, table)
        yield (
            f"{name} 20 draws",
            partial(model.sample_posterior_over_accuracy, table, 20),
        )


def command_jobs(path, ratings):
    fit = partial(command, "fit", path, "--out", path.with_name("results"))
    for model, method in fits(ratings):
        options = "--model", model, "--method", method, "--max-iter=20", *BRIEFLY
        yield f"fit {model} {method}", partial(fit, *options)
    yield "fit default", partial(fit, "--seed=1")
    yield "read", partial(command, "convert", path)
    saved, out = path.with_name("results"), ("--out", path.with_name("other"))
    yield "plan", partial(command, "plan", saved)
    yield "update", partial(command, "update", saved, path.with_name("more.csv"), *out)
    out = "--seed=1", "--out", path.with_name("each")
    yield (
        "fit_each",
        partial(command, "fit-each", path.with_name("questions.csv"), *out),
    )
    out = "--seed=1", "--out", path.with_name("numeric")
    yield "fit_normal", partial(command, "fit-normal", path, *out)
    places = saved, path, "--out", path.with_name("predicted")
    yield "predict", partial(command, "predict", *places)
    yield (
        "compare",
        partial(command, "compare", path, "--models=pooled,one-coin", *BRIEFLY),
    )
    sizes = [
        f"--{n}={len(getattr(ratings, n))}" for n in ("items", "raters", "classes")
    ]
    each = f"--ratings-per-item={len(ratings.item) // len(ratings.items)}"
    yield "simulate", partial(command, "simulate", *sizes, each)


def measure(shape, folder, wanted):
    whole, path = SHAPES[shape]().ratings.to_frame(), folder / "ratings.csv"
    frame, more = (part for _, part in whole.groupby(whole["item"] % 11 == 0))
    write_csv(frame, path, index=False)
    write_csv(more, folder / "more.csv", index=False)
    questions = frame.assign(question=frame["item"] % 2, item=frame["item"] // 2)
    write_csv(questions, folder / "questions.csv", index=False)
    ratings = consensus.read(path)
    yardstick = timed(DawidSkene().fit_predict, for_crowd_kit(frame)).wall
    fit, seconds, _ = timed(consensus.fit, ratings, seed=1)
    python = {"fit default": seconds}
    for jobs in (python_jobs(path, ratings, fit), pyanno_jobs(ratings)):
        python |= {name: timed(job).wall for name, job in jobs if wanted(name)}
    jobs = command_jobs(path, ratings)
    shell = {name: timed(job).wall for name, job in jobs if wanted(name)}
    table = pd.DataFrame({"Python": python, "command": shell})
    print(f"{shape}: {ratings!r}. Yardstick {yardstick:.2f} s.", repr(fit.diagnostics))
    show(table.join((table / yardstick).add_suffix(" / yardstick")), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "shapes", nargs="*", help=f"of {', '.join(SHAPES)}; default: all"
    )
    parser.add_argument(
        "--brief", action="store_true", help="leave out the named models and pyAnno"
    )
    args = parser.parse_args()
    shapes = args.shapes or SHAPES

    def wanted(job):
        is_named = job.startswith(("fit ", "pyanno")) and job != "fit default"
        return not (args.brief and is_named)

    ratings = SHAPES["300"]().ratings
    for model, method in fits(ratings):  # load and compile before any clock starts
        if wanted(f"fit {model}") or method == "gibbs":
            fit = consensus.fit(ratings, model, method=method, **SHORT)
    _ = fit.checks, fit.to_arviz(), consensus.compare(fit, fit)
    _ = repr(consensus.fit(ratings)), consensus.fit_normal(ratings.to_frame())

    start_up = {
        "consensus --help": partial(command, "--help"),
        "import pandas": partial(
            subprocess.run, [sys.executable, "-c", "import pandas"]
        ),
    }
    show(
        pd.Series(
            {n: min(timed(j).wall for _ in range(5)) for n, j in start_up.items()}
        )
    )
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder:
            measure(shape, Path(folder), wanted)


if __name__ == "__main__":
    main()
