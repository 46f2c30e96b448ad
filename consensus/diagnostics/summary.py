"""The outcome of the checks that run on every fit."""

from dataclasses import dataclass, field, fields
from typing import Any

from consensus.findings import Finding, Severity, gravest, gravest_first, paragraph


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """Whether the computation can be trusted. It prints in plain words.

    Figures that a method does not have are None.

    Attributes
    ----------
    method : str
        "hmc", "gibbs", "map" or "mle".
    findings : list of Finding
        What the checks of the computation and the design found.
    parameters, flagged : int
        How many parameters need a split R-hat of at most 1.1, and how many exceed it.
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
    monte_carlo_error : float
        Of a recalibrated fit: the sampler's noise in what is reported, at its worst, as
        a share of the reported standard deviation. R-hat and ESS are then of what is
        reported too, and not of the rating model's parameters. They come from means,
        so the rank R-hat is a plain one, and the tail's ESS is the bulk's.
    """

    method: str
    findings: list[Finding] = field(default_factory=list)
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
    monte_carlo_error: float | None = None

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return gravest(self.findings) < Severity.FAILURE

    @property
    def problems(self) -> list[str]:
        """Each check that failed, in words, with what to do next."""
        return [str(f) for f in self.findings if f.severity == Severity.FAILURE]

    @property
    def notes(self) -> list[str]:
        """The other findings, in words. They do not affect `ok`."""
        return [str(f) for f in self.findings if f.severity < Severity.FAILURE]

    def to_dict(self) -> dict[str, Any]:
        """Return everything, as JSON can hold it."""
        words = {"ok": self.ok, "problems": self.problems, "notes": self.notes}
        return words | vars(self) | {"findings": [f.to_dict() for f in self.findings]}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Diagnostics":
        """Undo `to_dict`."""
        own = {
            field.name: record[field.name]
            for field in fields(cls)
            if field.name in record
        }
        own["findings"] = list(map(Finding.from_dict, own["findings"]))
        return cls(**own)

    def headline(self) -> str:
        """Return the verdict and its figures."""
        if self.iterations is not None:
            figures = f"EM took {self.iterations:,} steps"
        elif self.max_split_rhat is None:
            figures = "the draws cannot be measured"
        elif self.monte_carlo_error is not None:
            figures = f"its separate runs {'agree' if self.ok else 'disagree'}"
        else:
            modes = f"{self.modes} mode{'s' * (self.modes != 1)}, " * bool(self.modes)
            figures = (
                f"{modes}split R-hat at most {self.max_split_rhat:.3f}, at least "
                f"{self.min_ess_bulk:,.0f} effective draws"
            )
        if self.chains:
            figures += f", {sum(c['divergences'] for c in self.chains)} divergences"
        outcome = "settled" if self.ok else "FAILED to settle"
        return paragraph(f"The calculation {outcome} ({figures}).")

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *map(repr, gravest_first(self.findings))])
