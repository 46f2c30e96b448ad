"""The outcome of the checks that run on every fit."""

import textwrap
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """Whether the computation can be trusted. It prints in plain words.

    Figures that a method does not have are None.

    Attributes
    ----------
    method : str
        "hmc", "gibbs", "map" or "mle".
    problems : list of str
        Each check that failed, with what to do next.
    notes : list of str
        Other findings, which do not affect `ok`.
    parameters, flagged : int
        How many parameters have a split R-hat, and how many of those exceed 1.1.
    max_split_rhat : float
        The largest of them.
    max_rank_rhat, min_ess_bulk, min_ess_tail : float
        The worst on the monitored set: prevalences, the busiest raters' accuracy
        and the log density.
    modes : int
        How many modes the chains ended in.
    relabelings : list of dict
        The heaviest relabelings of the best mode, and any that a chain is in: each
        one's name (``relabeling``), share of the ``mass``, and ``chains`` from 1.
    chains : list of dict
        For each HMC chain: ``divergences``, ``max_tree_depth``, ``depth_limit_hits``,
        ``e_fmi``, ``acceptance`` and ``step_size``.
    iterations : int
        How many steps EM took.
    """

    method: str
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    parameters: int | None = None
    flagged: int | None = None
    max_split_rhat: float | None = None
    max_rank_rhat: float | None = None
    min_ess_bulk: float | None = None
    min_ess_tail: float | None = None
    modes: int | None = None
    relabelings: list[dict[str, Any]] = field(default_factory=list)
    chains: list[dict[str, Any]] = field(default_factory=list)
    iterations: int | None = None

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        """Return everything, as JSON can hold it."""
        return {"ok": self.ok, **asdict(self)}

    def __repr__(self) -> str:
        if self.iterations is not None:
            figures = f"EM took {self.iterations:,} steps; it gives no intervals"
        else:
            modes = f"{self.modes} mode{'s' * (self.modes != 1)}, " * bool(self.modes)
            figures = (
                f"{modes}split R-hat at most {self.max_split_rhat:.3f}, at least "
                f"{self.min_ess_bulk:,.0f} effective draws"
            )
        if self.chains:
            figures += f", {sum(c['divergences'] for c in self.chains)} divergences"
        lines = [f"Checks {'passed' if self.ok else 'FAILED'}: {figures}."]
        lines += [f"Problem: {problem}" for problem in self.problems]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(paragraph(line) for line in lines)


def paragraph(text: str) -> str:
    """Wrap a finding for a terminal."""
    return textwrap.fill(text, 88, subsequent_indent="  ", break_on_hyphens=False)
