"""Draw the README's picture."""

from pathlib import Path

import matplotlib.pyplot as plt

import consensus
from consensus import plots

fit = consensus.fit(consensus.datasets.anesthesia(), seed=1)
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plots.prevalence(fit, ax=axes[0])
plots.accuracy(fit, ax=axes[1])
plots.confusion(fit, rater=2, ax=axes[2])
figure.savefig(Path(__file__).with_name("anesthesia.png"), dpi=90)
