"""The four models in one namespace."""

from consensus.pyanno.modelA import ModelA
from consensus.pyanno.modelB import ModelB
from consensus.pyanno.modelBt import ModelBt
from consensus.pyanno.modelBt_loopdesign import ModelBtLoopDesign

__all__ = ["ModelA", "ModelB", "ModelBt", "ModelBtLoopDesign"]
