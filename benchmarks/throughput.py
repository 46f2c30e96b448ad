"""Effective draws per CPU second: our HMC and Gibbs, textbook Stan, NumPyro and JAGS.

Throughput is the fifth percentile of the confusion entries' bulk ESS, over the CPU
time of the whole call and its children. All run 4 chains of 500 + 1,000 iterations
from better-than-chance starts. All but "default", which is our fit with no model named,
are of Dawid-Skene under the same priors. Stan's and numba's compilation, which is
cached, is left out; NumPyro's and JAGS's, which every fit pays, is not.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from common import parser, show, table, timed

import consensus
from consensus import toolchain

SETS = ["caries", "bird", "rte", "dog"]
CHAINS, WARMUP, DRAWS = 4, 500, 1000
TEXTBOOK = Path(__file__).with_name("textbook.stan")


def priors(classes):
    """Return the defaults of the R package rater."""
    return np.full(classes, 3.0), np.where(np.eye(classes), 4.8, 3.2 / (classes - 1))


def start(ratings):
    classes = len(ratings.classes)
    matrix = np.where(np.eye(classes), 0.7, 0.3 / (classes - 1))
    return {
        "prevalence": np.full(classes, 1 / classes),
        "confusion": np.tile(matrix, (len(ratings.raters), 1, 1)),
    }


def ours(method, frame, ratings, seed):
    prevalence, confusion = priors(len(ratings.classes))
    model = consensus.DawidSkene(confusion, prevalence_prior=prevalence)
    return default(frame, ratings, seed, model, method)


def default(frame, ratings, seed, model=None, method="gibbs"):
    fit = consensus.fit(
        frame,
        model,
        method=method,
        chains=CHAINS,
        warmup=WARMUP,
        draws=DRAWS,
        seed=seed,
    )
    return lambda: fit.posterior.draws["confusion"]


def textbook_data(ratings):
    prevalence, confusion = priors(len(ratings.classes))
    data = {name: getattr(ratings, name) + 1 for name in ("item", "rater", "rating")}
    data |= {"I": len(ratings.items), "J": len(ratings.raters), "N": len(ratings.item)}
    data |= {"K": len(prevalence), "prevalence_prior": prevalence}
    return data | {"confusion_prior": confusion}


def textbook(frame, ratings, seed):
    fit = toolchain.program(TEXTBOOK, tuned=False).sample(
        textbook_data(ratings),
        inits=start(ratings),
        chains=CHAINS,
        iter_warmup=WARMUP,
        iter_sampling=DRAWS,
        seed=seed,
    )
    draws = fit.stan_variable("confusion")
    return lambda: draws


def r_dump(values):
    """Write arrays in R's notation, which is what JAGS reads."""
    lines = []
    for name, value in values.items():
        entries = ", ".join(map(str, np.ravel(value, "F")))
        shape = ", ".join(map(str, np.shape(value) or [1]))
        lines.append(f"{name} <- structure(c({entries}), .Dim = c({shape}))\n")
    return "".join(lines)


def jags(frame, ratings, seed):
    scratch = tempfile.TemporaryDirectory()  # lasts until the draws are read
    folder = Path(scratch.name)
    (folder / "data.R").write_text(r_dump(textbook_data(ratings)))
    script = [f'model in "{TEXTBOOK.with_suffix(".jags").resolve()}"', "data in data.R"]
    script += [f"compile, nchains({CHAINS})"]
    # From the vote, since JAGS would draw the first classes without the ratings.
    votes = pd.crosstab(ratings.item, ratings.rating).to_numpy()
    for chain in range(1, CHAINS + 1):
        first = {"truth": votes.argmax(1) + 1, ".RNG.seed": CHAINS * seed + chain}
        generator = '.RNG.name <- "base::Mersenne-Twister"\n'
        (folder / f"{chain}.R").write_text(r_dump(start(ratings) | first) + generator)
        script += [f"parameters in {chain}.R, chain({chain})"]
    script += ["initialize", f"update {WARMUP}", "monitor confusion", f"update {DRAWS}"]
    (folder / "script").write_text("\n".join([*script, "coda *", "exit", ""]))
    subprocess.run(["jags", "script"], cwd=folder, check=True, capture_output=True)

    def read():
        with scratch:
            files = sorted(folder.glob("CODAchain*.txt"))
            chains = [np.loadtxt(file, usecols=1) for file in files]
        return np.reshape(chains, (CHAINS, -1, DRAWS)).swapaxes(1, 2)

    return read


def numpyro_nuts(frame, ratings, seed):
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import Dirichlet
    from numpyro.infer import MCMC, NUTS, init_to_value

    prevalence_prior, confusion_prior = priors(len(ratings.classes))

    def model():
        prevalence = numpyro.sample("prevalence", Dirichlet(prevalence_prior))
        rows = Dirichlet(confusion_prior).expand([len(ratings.raters), len(prevalence)])
        confusion = numpyro.sample("confusion", rows.to_event(2))
        terms = jnp.log(confusion)[ratings.rater, :, ratings.rating]
        joint = jax.ops.segment_sum(terms, ratings.item, len(ratings.items))
        numpyro.factor(
            "ratings", jax.nn.logsumexp(joint + jnp.log(prevalence), 1).sum()
        )

    mcmc = MCMC(
        NUTS(model, init_strategy=init_to_value(values=start(ratings))),
        num_warmup=WARMUP,
        num_samples=DRAWS,
        num_chains=CHAINS,
        chain_method="sequential",
        progress_bar=False,
    )
    mcmc.run(jax.random.key(seed))
    draws = np.asarray(mcmc.get_samples(group_by_chain=True)["confusion"])
    return lambda: draws


# Each with its number of runs, of which the median counts: short ones vary more.
SAMPLERS = {
    "textbook": (textbook, 1),
    "NumPyro": (numpyro_nuts, 1),
    "JAGS": (jags, 1),
    "HMC": (partial(ours, "hmc"), 3),
    "Gibbs": (partial(ours, "gibbs"), 5),
    "default": (default, 3),
}


def throughput(sampler, frame, seed):
    run = timed(sampler, frame, consensus.read(frame), seed)
    draws = run.result().reshape(CHAINS, DRAWS, -1).astype(float)
    ess = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk")
    return np.quantile(ess, 0.05) / run.cpu


def main():
    folder = parser(__doc__).parse_args().datasets
    # Load and compile everything before any clock starts.
    import numpyro  # noqa: F401

    toolchain.program(TEXTBOOK, tuned=False)
    toolchain.program("dawid_skene", native=True)
    for model, method in [
        ("dawid-skene", "hmc"),
        ("dawid-skene", "gibbs"),
        (None, "gibbs"),
    ]:
        consensus.fit(consensus.datasets.anesthesia(), model, method=method)

    results = pd.DataFrame(index=SETS, columns=list(SAMPLERS), dtype=float)
    for name in SETS:
        frame = table(folder, name)
        for label, (sampler, runs) in SAMPLERS.items():
            rates = [throughput(sampler, frame, seed + 1) for seed in range(runs)]
            results.loc[name, label] = np.median(rates)
    ratios = pd.DataFrame(
        {
            f"{own} / {peer}": results[own] / results[peer]
            for own in ("HMC", "Gibbs", "default")
            for peer in ("textbook", "NumPyro", "JAGS")
        }
    )
    ratios.loc["geometric mean, less caries"] = np.exp(np.log(ratios[1:]).mean())
    show(results, 0)
    show(ratios.T, 1)


if __name__ == "__main__":
    main()
