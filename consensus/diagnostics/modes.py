"""Sorting chains into modes, and telling relabelings from modes that really differ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from consensus.diagnostics.masses import Masses, best_move
from consensus.engines.chain import Chain
from consensus.models.base.latent_class import LatentClass
from consensus.numerics.categorical import normalised

APART = 3  # posterior standard deviations between the means of different modes
ALIKE = 0.15  # mean distance between item probabilities, once relabeled, of twins
ROUGH_DRAWS = 40  # which give a rival's mass to about a fifth
LISTED = 24  # relabelings reported, besides those that chains are in


@dataclass(frozen=True)
class Mode:
    """Chains that agree. `move` takes them to the labeling with most mass."""

    chains: list[int]
    move: np.ndarray

    @property
    def is_best(self) -> bool:
        """Whether the chains are in the labeling with most mass."""
        return bool((self.move == np.arange(len(self.move))).all())


@dataclass(frozen=True)
class Family:
    """Modes that are relabelings of each other, weighed from the first of them."""

    modes: list[Mode]
    masses: Masses

    def relabelings(self, classes: pd.Index) -> list[dict]:
        """List labelings against the best, by mass, with the chains that are in each.

        The masses are shares of those that were weighed.
        """
        visited = {tuple(np.argsort(mode.move)): mode.chains for mode in self.modes}
        moves = self.masses.moves[:, np.argsort(self.modes[0].move)]
        shares = self.masses.shares
        order = np.lexsort([*moves.T[::-1], -self.masses.log_mass.round(2)])
        return [
            {
                "relabeling": describe(moves[n], classes),
                "mass": float(shares[n]),
                "chains": [chain + 1 for chain in visited.get(tuple(moves[n]), [])],
            }
            for rank, n in enumerate(order)
            if rank < LISTED or tuple(moves[n]) in visited
        ]


def survey(
    model: LatentClass, chains: list[Chain], rng: Generator, agree: bool | None = None
) -> list[Family]:
    """Group chains into modes and families; the likeliest family comes first.

    If only a recalibration's results are reported, say whether the chains `agree` in
    those. Then they can only be relabelings; and either way rough masses will do.
    """
    families: list[list[Mode]] = []  # with moves to the labeling of their first chain
    for number, chain in enumerate(chains):
        for modes in families:
            move = _match(model, chain, chains[modes[0].chains[0]], bool(agree))
            if move is not None:
                twins = [mode for mode in modes if (mode.move == move).all()]
                if twins:
                    twins[0].chains.append(number)
                else:
                    modes.append(Mode([number], move))
                break
        else:
            families.append([Mode([number], np.arange(len(model.ratings.classes)))])
    families.sort(key=lambda modes: -chains[modes[0].chains[0]].log_density)
    most = chains[0].draws if agree is None else ROUGH_DRAWS
    return [_weighed(model, chains, modes, most, rng) for modes in families]


def describe(move: np.ndarray, classes: pd.Index) -> str:
    """Name a relabeling, such as "swap classes b and c"."""
    phrases, seen = [], set()
    for first in range(len(move)):
        cycle, k = [], first
        while k not in seen:
            seen.add(k)
            cycle.append(str(classes[k]))
            k = int(move[k])
        if len(cycle) == 2:
            phrases.append(f"swap classes {cycle[0]} and {cycle[1]}")
        elif len(cycle) > 2:
            phrases.append(f"rotate classes {' -> '.join([*cycle, cycle[0]])}")
    return ", and ".join(phrases) or "none"


def _match(
    model: LatentClass, chain: Chain, other: Chain, agree: bool
) -> np.ndarray | None:
    """Return the move that takes a chain to another's mode, if there is one."""
    shares = normalised(model.patterns.copies).astype(np.float32)
    ours, theirs = chain.estimates, other.estimates
    move = best_move((ours.T * shares) @ theirs)
    stay = np.arange(len(move))
    if (move != stay).any():
        before, after = (
            shares @ abs(ours - theirs[:, m]).sum(1) / 2 for m in (stay, move)
        )
        if before > 0.01 and after < min(before / 2, ALIKE):
            return move
    if agree:
        return stay
    (mean, variance), (other_mean, other_variance) = chain.moments(), other.moments()
    spread = (variance + other_variance) / 2 + 1e-12
    apart = model.layout.split((mean - other_mean) ** 2 > APART**2 * spread)
    # Hyperparameters may be apart only because they mix slowly; R-hat tells of that.
    judged = apart.keys() - model.hyperparameters
    return None if any(apart[name].any() for name in judged) else stay


def _weighed(
    model: LatentClass,
    chains: list[Chain],
    modes: list[Mode],
    most: int,
    rng: Generator,
) -> Family:
    def around(first: Mode) -> Masses:
        members = [chains[number] for number in first.chains]
        step = max(len(members) * len(members[0].kept) // most, len(members))
        draws = np.vstack([chain.kept[::step] for chain in members])
        visited = [np.argsort(mode.move)[first.move] for mode in modes]
        return Masses.around(
            model, model.layout.split(draws), members[0].estimates, rng, visited
        )

    masses = around(modes[0])
    modes = [Mode(mode.chains, masses.best[mode.move]) for mode in modes]
    # Ratios are steadiest when taken from the heaviest mode, if a chain is in it.
    if not modes[0].is_best and any(mode.is_best for mode in modes):
        modes.sort(key=lambda mode: not mode.is_best)
        masses = around(modes[0])
    return Family(modes, masses)
