"""Four doubles at a time, for kernels whose loops numba cannot vectorise itself.

LLVM turns these into whatever vector instructions the processor has. Places count
from the start of a C-contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

# Callers leave out the first argument, which numba's own annotation does not show.
intrinsic: Callable[[Callable], Callable[..., Any]] = extending.intrinsic

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PLACES = [ir.IntType(32)(place) for place in range(LANES)]
_NUMBERS = types.UniTuple(types.float64, LANES)


class _Lanes(types.Type):
    """Numba's type for the vector."""


_TYPE = _Lanes("lanes")
register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR)
)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, place: Any) -> tuple[Any, Callable]:
    """Return the lanes that begin at a place."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _TYPE(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> tuple[Any, Callable]:
    """Write lanes, beginning at a place."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(array, types.int64, _TYPE), emit


@intrinsic
def times(_: Any, a: Any, b: Any) -> tuple[Any, Callable]:
    """Multiply lane by lane."""
    return _TYPE(_TYPE, _TYPE), lambda _, builder, __, values: builder.fmul(*values)


@intrinsic
def plus(_: Any, a: Any, b: Any) -> tuple[Any, Callable]:
    """Add lane by lane."""
    return _TYPE(_TYPE, _TYPE), lambda _, builder, __, values: builder.fadd(*values)


@intrinsic
def pack(_: Any, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Callable]:
    """Make lanes of four numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _VECTOR(None)
        for place, value in zip(_PLACES, values, strict=True):
            lanes = builder.insert_element(lanes, value, place)
        return lanes

    return _TYPE(*_NUMBERS), emit


@intrinsic
def unpack(_: Any, lanes: Any) -> tuple[Any, Callable]:
    """Return the four numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = [builder.extract_element(values[0], place) for place in _PLACES]
        return context.make_tuple(builder, _NUMBERS, numbers)

    return _NUMBERS(_TYPE), emit
