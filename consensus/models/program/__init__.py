"""A user's own Stan program, fitted and reported as one of our models is."""

from consensus.models.program.model import StanProgram

__all__ = ["StanProgram"]
