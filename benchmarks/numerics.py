"""What our own numerics save of a whole fit, against a library's or plain code.

Each alternative is a copy of the package with some lines added to one module. Times
are CPU seconds of the fit alone: the least of several, after one that compiles.
Our PSIS is timed in the same way, in a whole `compare` of two models, and our log and
exp in a numeric fit.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import crowd, parser, show, table, timed

import consensus

ALTERNATIVES = {
    "ours": ("__init__.py", ""),
    "arviz-stats": (
        "diagnostics/convergence.py",
        """
def rank_diagnostics(traces):
    from arviz_stats.base import array_stats
    axes = {"chain_axis": 1, "draw_axis": 2}
    return (
        array_stats.rhat(traces, method="rank", **axes),
        array_stats.ess(traces, method="bulk", **axes),
        array_stats.ess(traces, method="tail", prob=(0.05, 0.95), **axes),
    )
""",
    ),
    "ArviZ's PSIS": (
        "numerics/importance.py",
        """
def leave_one_out(log_likelihood):
    from arviz_stats.base import array_stats
    return np.array(array_stats.loo(log_likelihood.T[:, None]))[[0, 2, 1]]
""",
    ),
    "NumPy's gamma": (
        "numerics/dirichlet.py",
        """
@compiled
def _draw_gammas(shapes, rng):
    for n in range(len(shapes)):
        shapes[n] = rng.standard_gamma(shapes[n])
""",
    ),
    "C's log and exp": (
        "numerics/elementary.py",
        """
@inlined
def log(x):
    return math.log(x)

@inlined
def exp(x):
    return math.exp(min(max(x, -700.0), 700.0))

@inlined
def standard_normal(counter):
    radius, turn = uniforms(counter)
    return math.sqrt(-2 * math.log(radius)) * math.sin(math.pi * (turn - 0.5))
""",
    ),
    "no vectors": (
        "numerics/lanes.py",
        """
from numpy import uint64
from consensus.numerics.kernels import inlined

@inlined
def load(array, place):
    a, n = array.flat, uint64(place)
    return a[n], a[n + uint64(1)], a[n + uint64(2)], a[n + uint64(3)]

@inlined
def store(array, place, lanes):
    a, n = array.flat, uint64(place)
    a[n], a[n + uint64(1)], a[n + uint64(2)], a[n + uint64(3)] = lanes

@inlined
def times(a, b):
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]

@inlined
def plus(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]
""",
    ),
}
REPEATS = 3


def time_fits(folder):
    """Print the times of the copy of the package that this process imported."""
    names = "caries", "dog", "web", "llmjudge_trec", "mmlu_pro", "masc_senses"
    sets = {name: consensus.read(table(folder, name)) for name in names}
    sets["a simulated million"] = crowd(1_000_000).ratings
    seconds = {}
    for name, ratings in sets.items():
        draws = 100 if ratings.n_ratings >= 1_000_000 else 500
        options = {"method": "gibbs", "warmup": draws // 2, "draws": draws}
        runs = [
            timed(consensus.fit, ratings, "dawid-skene", cores=1, seed=1, **options)
            for _ in range(REPEATS)
        ]
        seconds.setdefault("caries, first in a process", runs[0].cpu)
        seconds[name] = min(run.cpu for run in runs)
    options = {"models": ["dawid-skene", "one-coin"], "method": "gibbs", "cores": 1}
    for name in ("dog", "web"):
        seconds[f"compare on {name}"] = min(
            timed(consensus.compare, sets[name], seed=1, **options).cpu
            for _ in range(REPEATS)
        )
    crowded = consensus.simulate(8000, 20_000, 5, ratings_per_item=5, seed=1).ratings
    seconds["numeric, 20,000 raters"] = min(
        timed(consensus.fit_normal, crowded.to_frame(), draws=200, cores=1, seed=1).cpu
        for _ in range(REPEATS)
    )
    print(json.dumps(seconds))


def time_alternative(module, lines, folder):
    with tempfile.TemporaryDirectory() as root:
        package = Path(root, "consensus")
        source, caches = Path(consensus.__file__).parent, "__pycache__"
        shutil.copytree(source, package, ignore=shutil.ignore_patterns(caches))
        with (package / module).open("a") as file:
            file.write(lines)
        child = [sys.executable, __file__, folder, "--child"]
        for _ in range(2):  # the first compiles
            printed = subprocess.check_output(child, env={"PYTHONPATH": root})
    return json.loads(printed)


def main():
    options = parser(__doc__)
    options.add_argument("--child", action="store_true", help="used by the script")
    given = options.parse_args()
    if given.child:
        return time_fits(given.datasets)
    seconds = pd.DataFrame(
        {
            name: time_alternative(*change, given.datasets)
            for name, change in ALTERNATIVES.items()
        }
    )
    show(seconds)
    print("The share of each alternative's time that ours saves:")
    show(1 - seconds.iloc[:, 1:].rdiv(seconds["ours"], axis=0), 2)


if __name__ == "__main__":
    main()
