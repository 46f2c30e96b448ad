"""The report: one self-contained page about a fit."""

from consensus.result import Fit


def render(fit: Fit) -> str:
    """Return the page as HTML."""
    return f"<!doctype html><meta charset=utf-8>{fit._repr_html_()}"
