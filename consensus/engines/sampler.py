"""What the samplers have in common: chains that can be lengthened at any time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from numpy.random import Generator

from consensus.engines.chain import Chain
from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Point


class Length(NamedTuple):
    """A chain's warm-up, its first draws, and how many end its lengthening.

    Before it has `telling` draws, a chain that seems stuck may only be slow.
    """

    warmup: int
    draws: int
    enough: int
    telling: int = 0


class Sampler(ABC):
    """One chain from each start. Nothing runs until `run` is called.

    Parameters
    ----------
    model : BoundModel
        It must offer what the sampler needs.
    starts : sequence of Point or None
    warmup, cores : int
    rng : Generator
    """

    method: ClassVar[str]
    warm_share = 1.0  # of the warm-up, that a start in the posterior still needs

    def __init__(
        self,
        model: Any,
        starts: Sequence[Point | None],
        *,
        warmup: int,
        cores: int,
        rng: Generator,
    ) -> None:
        self.model, self.warmup, self.cores, self.rng = model, warmup, cores, rng
        self.chains = [Chain(model, start, len(starts)) for start in starts]

    @property
    def draws(self) -> int:
        """How many draws each chain has."""
        return self.chains[0].draws

    @classmethod
    @abstractmethod
    def default_length(cls, model: Any) -> Length:
        """Return the lengths that suit a model."""

    @classmethod
    def brief_length(cls, model: Any) -> Length:
        """Return the lengths to begin with if only rough means may be needed."""
        return cls.default_length(model)

    @classmethod  # noqa: B027
    def check_length(cls, model: BoundModel, draws: int) -> None:
        """Raise InputError if a run is too long to begin. Once begun, none is."""

    @classmethod
    def first_start(cls, model: BoundModel, init: str, rng: Generator) -> Point | None:
        """Draw a start of the kind that the user asked for."""
        return model.start(init, rng)

    @abstractmethod
    def run(self, draws: int) -> None:
        """Go on until each chain has so many draws: at least twice what it has."""

    def mended(self) -> "Sampler":
        """Return a sampler to go on with: this one, unless its draws are spoiled."""
        return self
