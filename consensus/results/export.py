"""A posterior as ArviZ holds it, with the ratings and what the model makes of them."""

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from consensus.engines.posterior import Posterior
from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Draws, batches, count
from consensus.numerics.kernels import generator

if TYPE_CHECKING:
    from xarray import DataTree

log = logging.getLogger(__name__)

MOST_BYTES = 256 * 2**20  # of each group that has a value for every item and draw


def to_arviz(model: BoundModel, posterior: Posterior, seed: int) -> "DataTree":
    """Return the groups that ArviZ knows, less any that would pass `MOST_BYTES`."""
    from xarray import DataTree  # slow to load

    coords = _coords(model)
    dataset = partial(_dataset, coords)
    outer = next(iter(posterior.draws.values())).shape[:2]
    statistics = dict(posterior.statistics)
    if "diverging" in statistics:
        statistics["diverging"] = statistics["diverging"].astype(bool)
    groups = {
        "posterior": _variables(model, posterior),
        "sample_stats": dataset(statistics, {}),
    }

    ratings, draws = model.ratings, posterior.pooled()
    code = ratings.rating.dtype if ratings.rating.dtype.kind == "f" else np.dtype("u1")
    by_rating = {"ratings": ["observation"]}
    if has_room("observed_data", 24 * ratings.n_ratings):
        design = ratings.expanded()  # ArviZ has no weights
        coords["item"] = design.items.to_numpy()
        observed = {"ratings": design.rating.astype(code)}
        groups["observed_data"] = dataset(observed, by_rating, sample_dims=[])
        names = design.to_frame()
        who = {f"{n}_of": names[n].to_numpy() for n in ("item", "rater")}
        dims = dict.fromkeys(who, by_rating["ratings"])
        groups["constant_data"] = dataset(who, dims, sample_dims=[])

        if has_room("log_likelihood", 4 * count(draws) * design.n_items):
            values = _log_likelihood(model, draws).reshape(*outer, -1)
            groups["log_likelihood"] = dataset(
                {"ratings": values}, {"ratings": ["item"]}
            )
        if has_room(
            "posterior_predictive", code.itemsize * count(draws) * len(design.item)
        ):
            rng = generator(seed)
            made = [
                model.simulate(batch, design, rng)[1].astype(code)
                for batch in batches(draws, len(design.item))
            ]
            values = np.concatenate(made).reshape(*outer, -1)
            groups["posterior_predictive"] = dataset({"ratings": values}, by_rating)
    return DataTree.from_dict(groups)


def recalibrated(
    model: BoundModel,
    posterior: Posterior,
    seed: int,
    reported_model: BoundModel,
    reported: Posterior,
) -> "DataTree":
    """Do as `to_arviz`, with the reported draws as the posterior.

    ArviZ expects its groups to have equally many draws, so the longer are thinned.
    """
    shapes = (p.draws["prevalence"].shape[:2] for p in (posterior, reported))
    chains, draws = map(min, zip(*shapes, strict=True))

    def thinned(whole: Posterior) -> Posterior:
        def some(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            steps = {name: a.shape[1] // draws for name, a in arrays.items()}
            return {n: a[:chains, :: steps[n]][:, :draws] for n, a in arrays.items()}

        return replace(
            whole, draws=some(whole.draws), statistics=some(whole.statistics)
        )

    tree = to_arviz(model, thinned(posterior), seed)
    tree["posterior"] = _variables(reported_model, thinned(reported))
    tree["rating_model"] = _variables(model, posterior)
    return tree


def derived(
    model: BoundModel, posterior: Posterior, seed: int, draws: Draws, dims: dict
) -> "DataTree":
    """Do as `to_arviz`, with draws derived from its pooled ones as the posterior."""
    tree = to_arviz(model, posterior, seed)
    outer = next(iter(posterior.draws.values())).shape[:2]
    by_chain = {name: a.reshape(*outer, *a.shape[1:]) for name, a in draws.items()}
    tree["posterior"] = _dataset(_coords(model), by_chain, dims)
    tree["rating_model"] = _variables(model, posterior)
    return tree


def _coords(model: BoundModel) -> dict[str, np.ndarray]:
    return {dim: names.to_numpy() for dim, names in model.coords.items() if len(names)}


def _dataset(coords: dict, values: dict, dims: dict, **options: Any) -> Any:
    from arviz_base import dict_to_dataset  # slow to load

    own = {dim: coords[dim] for axes in dims.values() for dim in axes if dim in coords}
    return dict_to_dataset(values, dims=dims, coords=own, **options)


def _variables(model: BoundModel, posterior: Posterior) -> Any:
    coords = _coords(model)
    # A dimension with no names, such as the one group of ungrouped items, is dropped.
    dims = {n: [d for d in model.variables[n] if d in coords] for n in posterior.draws}
    variables = {
        name: a.astype(float).reshape(
            *a.shape[:2], *(len(coords[d]) for d in dims[name])
        )
        for name, a in posterior.draws.items()
    }
    return _dataset(coords, variables, dims)


def _log_likelihood(model: BoundModel, draws: Draws) -> np.ndarray:
    of_item = model.of_item.repeat(model.ratings.counts)
    parts = [
        model.score(batch, pointwise=True).log_likelihood.astype(np.float32)[:, of_item]
        for batch in batches(draws, len(of_item))
    ]
    return np.concatenate(parts)


def has_room(group: str, size: int) -> bool:
    """Tell whether so many bytes may be exported; if not, say what is left out."""
    if size > MOST_BYTES:
        log.warning("Leaving out %s, which would take %d MB.", group, size // 2**20)
    return size <= MOST_BYTES
