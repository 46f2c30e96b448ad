"""Any latent class model, with a prior over classes for each item.

To the model, each distinct item is then a group of its own, whose prevalence comes from
a `Logit`. The ``prevalence`` that is recorded is its mean in each real group.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from consensus.errors import InputError
from consensus.models.base.capabilities import Output, Step
from consensus.models.base.counting import CountingModel
from consensus.models.base.latent_class import Counts, LatentClass
from consensus.models.base.logit import Logit
from consensus.models.base.logit_steps import Walker
from consensus.models.base.model import Model, Scores
from consensus.models.base.variables import Draws, Point, batches, count, select
from consensus.numerics.categorical import normalised
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns
from consensus.resources import STAN

MONITORED = 50  # effects
FIRST_STEPS = 3  # toward the vote, for a start
# What turns one of our Stan programs into the same with a regression.
REWRITES = {
    "\ndata {\n": "\ndata {\n  #include regression_data.stanblock\n",
    "  matrix[G, K - 1] prevalence_odds;\n": "  vector[D] coefficient;\n",
    "\nmodel {\n": "\nmodel {\n  #include regression_model.stanblock\n",
}


def with_regression(model: LatentClass) -> LatentClass:
    """Return a bound model that uses any covariates and predictions of its ratings."""
    if not model.ratings.has_outside_evidence:
        return model
    if not isinstance(model, CountingModel):
        raise InputError(
            f"The {model.model.name} model takes no covariates or predictions."
        )
    mixed = copy.copy(model)
    mixed.__class__ = _mixed_with(type(model))
    assert isinstance(mixed, Regression)
    mixed.logit = Logit(model.ratings, model.patterns, model.prevalence_prior)
    mixed.variables = model.variables | mixed.logit.variables()
    for name in ("layout", "monitored"):  # cached, for the old variables
        vars(mixed).pop(name, None)
    return mixed


@cache
def _mixed_with(kind: type) -> type:
    return type(f"{kind.__name__}Regression", (Regression, kind), {})


def _unpickled(model: Model, ratings: Ratings) -> LatentClass:
    return with_regression(model.bind(ratings))


class Regression(CountingModel):
    """Mixed in ahead of a newly bound model's class, which does all else as before."""

    logit: Logit
    # A model's own may speak of parameters that the regression replaces.
    stan_options: dict[str, Any] = {}  # noqa: RUF012

    def __reduce__(self) -> tuple:
        return _unpickled, (self.model, self.ratings)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The names along each dimension."""
        return super().coords | {"covariate": self.logit.terms}

    @cached_property
    def monitored(self) -> dict[str, np.ndarray]:
        """The model's own, the trust, and the first effects."""
        sizes = {n: int(np.prod(self.layout.shapes[n])) for n in self.logit.variables()}
        del sizes["baseline"]
        return super().monitored | {n: np.arange(sizes[n])[:MONITORED] for n in sizes}

    @cached_property
    def _apart(self) -> Any:
        """The model with each distinct item as a group, under a flat prior."""
        groups = pd.RangeIndex(len(self.patterns.copies))
        ratings = replace(
            self.ratings, group=self.of_item.astype(np.int32), groups=groups
        )
        return replace(self.model, prevalence_prior=1.0).bind(ratings)  # type: ignore[call-arg]

    def _recorded(self, coefficients: np.ndarray, prior: np.ndarray) -> Point:
        """Return the regression's variables, and the prevalence that they imply."""
        members = self.logit.design[:, : self.logit.groups].T * self.patterns.copies
        named = self.logit.named(coefficients)
        return named | {
            "prevalence": normalised(members @ prior + 1e-9 * named["baseline"])
        }

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log prior of each draw, less its constant."""
        mean, precision = self.logit.normal_prior
        points = (select(draws, number) for number in range(count(draws)))
        gaps = np.array([*map(self.logit.coefficients, points)]) - mean
        own = np.einsum("da,da->d", gaps @ precision, gaps) / 2
        return super().prior_density(draws | {"prevalence": draws["baseline"]}) - own

    # Items

    def class_priors(self, draws: Draws, items: Patterns) -> np.ndarray:
        """Return Pr(class) by (draw, item, class); with no features, as usual."""
        if not items.features.size or "baseline" not in draws:
            return super().class_priors(draws, items)
        return self.logit.priors(draws, items.group, items.features)

    def score(
        self, draws: Draws, patterns: Patterns | None = None, *, pointwise: bool = False
    ) -> Scores:
        """Score the distinct items, or some other patterns."""
        patterns = self.patterns if patterns is None else patterns
        size, classes = len(patterns.copies), patterns.shape[2]
        own = np.arange(size, dtype=np.int32)
        apart = patterns._replace(group=own, shape=(size, *patterns.shape[1:]))
        sums, kept = np.zeros((size, classes)), []
        for batch in batches(draws, size * classes):
            batch |= {"prevalence": self.class_priors(batch, patterns)}
            scores = super().score(batch, apart, pointwise=pointwise)
            sums += scores.estimates * count(batch)
            kept.append(scores.log_likelihood)
        return Scores(sums / count(draws), np.concatenate(kept))

    def simulate(
        self, draws: Draws, design: Any, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw, by draw, a class for each item of a design and each of its ratings."""
        prior = self.logit.priors(draws, design.group, design.features())
        apart = replace(design, group=np.arange(len(design.items)))
        return super().simulate(draws | {"prevalence": prior}, apart, rng)

    def for_raters(self, draws: Draws, rater: np.ndarray, newcomer: Point) -> Draws:
        """Return what `score` needs for other raters."""
        own = {name: draws[name] for name in self.logit.variables()}
        return super().for_raters(draws, rater, newcomer) | own

    # Starts

    def draw(self, counts: Counts, rng: Generator) -> Point:
        """Draw as the model does, with no effects and a moderate trust."""
        point = super().draw(counts, rng)
        return point | self.logit.named(self.logit.coefficients(point))

    def start_from(self, probabilities: np.ndarray, rng: Generator) -> Point:
        """Draw a start that suits some class probabilities, by pattern."""
        return self._suited(super().start_from(probabilities, rng), probabilities)

    def em_start(self, probabilities: np.ndarray, *, use_prior: bool) -> Point:
        """Return a start that suits some class probabilities, by pattern."""
        start = super().em_start(probabilities, use_prior=use_prior)
        return self._suited(start, probabilities)

    def _suited(self, point: Point, probabilities: np.ndarray) -> Point:
        walker = Walker(self.logit, self.logit.coefficients(point))
        for _ in range(FIRST_STEPS):
            walker.climb(probabilities / walker.prior)
        return point | self._recorded(walker.coefficients, walker.prior)

    # Engines

    def gibbs(self, start: Point, rng: Generator) -> Callable[..., None]:
        """Return a chain: the model's sweeps, with a step of the logit after each."""
        apart, walker = self._apart, Walker(self.logit, self.logit.coefficients(start))
        shared = [name for name in apart.variables if name != "prevalence"]
        first = {name: start[name] for name in shared if name in start}
        sweep = apart.gibbs(first | {"prevalence": walker.prior}, rng)
        last = Output(
            np.empty((1, apart.layout.size)), np.empty(1), self.blank_estimates()
        )
        theirs = apart.layout.split(last.draws[0])

        def run(output: Output) -> None:
            ours = self.layout.split(output.draws)
            for draw in range(len(output.draws)):
                last.estimates.fill(0)
                sweep(last, walker.prior)
                # The sweep drew a prevalence of its own, which is only a yardstick.
                likelihood = last.estimates / theirs["prevalence"]
                walker.sample(likelihood, rng)
                joint = likelihood * walker.prior
                totals = np.einsum("pk->p", joint)
                output.estimates[:] += joint / totals[:, None]
                gain = self.patterns.copies @ np.log(totals)
                output.log_likelihood[draw] = last.log_likelihood[0] + gain
                point = theirs | self._recorded(walker.coefficients, walker.prior)
                for name, value in point.items():
                    ours[name][draw] = value

        return run

    def sweep_work(self) -> int:
        """Return roughly what a sweep costs, in multiplications."""
        return super().sweep_work() + self.blank_estimates().size * (
            60 + self.logit.rows
        )

    def em_steps(self, start: Point, *, use_prior: bool, **_: Any) -> Iterator[Step]:
        """Yield the start, then the point after each step, without end."""
        apart, point = self._apart, start
        walker = Walker(self.logit, self.logit.coefficients(start), use_prior)

        def objective(of_model: Callable[[], float], coefficients: np.ndarray) -> float:
            return of_model() + use_prior * self.logit.log_prior(coefficients)[0]

        while True:
            steps = apart.em_steps(
                point | {"prevalence": walker.prior},
                use_prior=use_prior,
                hold_prevalence=True,
            )
            recorded = self._recorded(walker.coefficients, walker.prior)
            yield (
                point | recorded,
                partial(objective, next(steps)[1], walker.coefficients),
            )
            point = next(steps)[0]
            walker.climb(apart.score(select(point, None)).estimates / walker.prior)

    @property
    def program(self) -> Path:  # type: ignore[override]
        """The model's Stan program, rewritten to take its prevalence from the logit."""
        from consensus import toolchain  # CmdStanPy is slow to load

        name = self._apart.program
        return toolchain.kept_source(f"{name}_regression", rewritten(name))

    def stan_data(self) -> dict[str, Any]:
        """Return the model's data, and that of stan/regression_data.stanblock."""
        apart, logit = self._apart, self.logit
        odds = apart.stan_layout.prevalence.contrasts
        columns = (odds(logit.scores(unit)).ravel("F") for unit in np.eye(logit.size))
        design = sparse.vstack(
            list(map(sparse.csr_array, ([c] for c in columns)))
        ).T.tocsr()
        mean, precision = logit.normal_prior
        data = apart.stan_data()
        return data | {
            "prevalence_prior": 0 * data["prevalence_prior"],
            "D": logit.size,
            "B": logit.groups,
            "baseline_prior": logit.weights.repeat(logit.groups),
            "coefficient_mean": mean,
            "coefficient_precision": precision,
            "design_sizes": [design.nnz, len(design.indptr), data["K"]],
            "design_values": design.data,
            "design_columns": design.indices + 1,
            "design_starts": design.indptr + 1,
        }

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Return a start as values of the program's parameters."""
        raters = self._apart.raters_to_stan(point)
        return raters | {"coefficient": self.logit.coefficients(point)}

    def from_stan(self, draws: Draws) -> Draws:
        """Return the model's variables from the program's."""
        points = [self._recorded(c, self.logit.prior(c)) for c in draws["coefficient"]]
        own = {name: np.array([point[name] for point in points]) for name in points[0]}
        return self._apart.raters_from_stan(draws) | own


def rewritten(program: str) -> str:
    """Return the text of one of our Stan programs, with a regression."""
    text = (STAN / f"{program}.stan").read_text("utf-8")
    for old, new in REWRITES.items():
        text = text.replace(old, new)
    return text
