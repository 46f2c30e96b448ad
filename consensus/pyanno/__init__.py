"""pyAnno's four models, with its names and arguments, on this package's engines."""

from consensus.pyanno import (
    abstract_model,
    modelA,
    modelB,
    modelBt,
    modelBt_loopdesign,
    models,
    util,
)
from consensus.pyanno.models import ModelA, ModelB, ModelBt, ModelBtLoopDesign
from consensus.pyanno.util import MISSING_VALUE, PyannoValueError

__all__ = [
    "MISSING_VALUE",
    "ModelA",
    "ModelB",
    "ModelBt",
    "ModelBtLoopDesign",
    "PyannoValueError",
    "abstract_model",
    "modelA",
    "modelB",
    "modelBt",
    "modelBt_loopdesign",
    "models",
    "util",
]
