"""Whether to trust a fit, and which of its findings the top of the page shows."""

from dataclasses import dataclass, replace

from consensus.findings import Finding, Severity, gravest
from consensus.preparation import steps
from consensus.results.advice import HEADLINES

STYLES = dict(zip(Severity, ("sound", "reserved", "doubtful", "failed"), strict=True))


@dataclass(frozen=True)
class Verdict:
    """A headline with its style, and the findings that limit the use of the results."""

    style: str
    headline: str
    findings: list[Finding]

    @classmethod
    def of(cls, findings: list[Finding]) -> "Verdict":
        """Judge from findings that come gravest first."""
        level = gravest(findings)
        shown = [
            f
            for f in findings
            if Severity.NOTE < f.severity < Severity.FAILURE or f.code in steps.CODES
        ]
        if level == Severity.FAILURE:
            # The first failure is the cause of the rest, and its words are technical.
            failure = replace(
                findings[0],
                message="The calculation did not settle on one reliable answer.",
                advice="It must be run again. Pass this on to whoever ran it: "
                f"“{findings[0]}”",
            )
            shown.insert(0, failure)
        return cls(STYLES[level], HEADLINES[level], shown)
