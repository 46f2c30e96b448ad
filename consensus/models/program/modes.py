"""Starts and relabelings of a user's program, which its own density must judge."""

import itertools

import numpy as np
from numpy.random import Generator

from consensus.errors import InputError
from consensus.models.base.latent_class import Classified, Counts
from consensus.models.base.model import Model
from consensus.models.base.variables import Point, count, select
from consensus.models.program.effects import Mixture
from consensus.models.program.executable import SIMPLEXES, Executable
from consensus.numerics.categorical import normalised
from consensus.numerics.dirichlet import draw_simplexes
from consensus.ratings import Ratings

MOST_RELABELED = 12  # classes; each pair of them costs a run of the program
WEIGHED = 6  # draws, at each of which a close relabeling costs one too
SCOUTS, SCOUTING = 12, 80  # short chains that look for a start, and their length
TRAPPED = 20  # log density below the best, from which a short chain is in a minor mode


class Searched(Mixture):
    """A model whose prior we do not know, so that we search by running its program."""

    executable: Executable
    moves_weighed = 3

    def __init__(self, model: Model, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        # A stand-in for the program's prior, for starts and for raters not yet seen.
        self.weights = 1 + 3 * np.eye(*ratings.shape[2:])
        self.prior_confusion = normalised(self.weights)
        self._scouts: list[Point] = []

    @property
    def can_relabel(self) -> bool:  # type: ignore[override]
        """Whether we can move the program's classes, and they are few enough to try."""
        return self.executable.is_free and len(self.ratings.classes) <= MOST_RELABELED

    # Starts

    def draw(self, counts: Counts, rng: Generator) -> Point:
        """Draw the two arrays given the items' classes, under the stand-in prior."""
        point = {
            "prevalence": counts.items + 1,
            "confusion": counts.ratings + self.weights,
        }
        for weights in point.values():
            draw_simplexes(weights.reshape(-1, weights.shape[-1]), rng)
        return point

    def start(self, init: str, rng: Generator) -> Point:
        """Draw a start about the vote; search for one, if Stan cannot be given it."""
        if init == "prior":
            raise InputError("We cannot draw from a Stan program's prior.")
        if self.executable.is_free:
            return super().start(init, rng)
        self._scouts = self._scouts or self._scouted(rng)
        return self._scouts.pop()

    def _scouted(self, rng: Generator) -> list[Point]:
        """Return the ends of those short chains that are near the vote, and high."""
        seed = int(rng.integers(2**31))
        ends = self.executable.trial(chains=SCOUTS, iter_warmup=SCOUTING, seed=seed)
        shares = self.vote * normalised(self.patterns.copies)[:, None]
        agreement = np.array(
            [(self.score(select(end, None)).estimates * shares).sum() for end in ends]
        )
        ends = list(itertools.compress(ends, agreement > 0.9 * agreement.max()))
        heights = np.array([*map(self.executable.density, ends)])
        margin = TRAPPED + 3 * np.sqrt(self.layout.size)  # draws vary so in height
        return list(itertools.compress(ends, heights >= heights.max() - margin))

    # Relabelings

    def class_scores(self, classified: Classified) -> np.ndarray:
        """Score each class under each name, by half the effect of swapping the two."""
        classes, point = len(self.ratings.classes), select(classified.draws, 0)
        density = self.executable.density
        scores, here = np.zeros((classes, classes)), density(point)
        for pair in map(list, itertools.combinations(range(classes), 2)):
            swap = np.arange(classes)
            swap[pair] = pair[::-1]
            scores[pair, pair[::-1]] = (density(_moved(point, swap)) - here) / 2
        return np.broadcast_to(scores, (count(classified.draws), classes, classes))

    def log_mass_ratios(self, classified: Classified, moves: np.ndarray) -> np.ndarray:
        """Return the log ratios of densities by (draw, move), at a few draws."""
        chosen = np.linspace(0, count(classified.draws) - 1, WEIGHED).astype(int)
        points = [select(classified.draws, number) for number in np.unique(chosen)]
        density = self.executable.density
        moved = [[density(_moved(p, move)) for move in moves] for p in points]
        return np.array(moved) - [[density(point)] for point in points]


def _moved(point: Point, move: np.ndarray) -> Point:
    """Return a point in which class k has become class ``move[k]``."""
    return point | {name: point[name].take(np.argsort(move), 1) for name in SIMPLEXES}
