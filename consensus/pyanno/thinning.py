"""Which steps of an endless Markov chain are kept."""

from collections.abc import Iterator
from typing import TypeVar

from consensus.progress import progress_bar
from consensus.pyanno import arguments

Draw = TypeVar("Draw")


def kept_steps(nsamples: int, burn_in_samples: int, thin_samples: int) -> range:
    """Check a sampler's arguments, and return the steps to keep, counted from 0."""
    first = arguments.count("burn_in_samples", burn_in_samples)
    thin = arguments.count("thin_samples", thin_samples, least=1)
    return range(first, first + thin * arguments.count("nsamples", nsamples), thin)


def thinned(chain: Iterator[Draw], kept: range) -> Iterator[Draw]:
    """Run a chain as far as the last step to keep, and yield the kept ones."""
    length = kept[-1] + 1 if kept else 0
    with progress_bar("Sampling", length) as bar:
        for step, draw in zip(range(length), chain, strict=False):
            bar.update()
            if step in kept:
                yield draw
