"""The model of numeric ratings. docs/continuous.md states it."""

from consensus.models.normal.model import BoundNormal, Normal

__all__ = ["BoundNormal", "Normal"]
