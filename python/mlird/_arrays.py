"""NumPy's arrays and the protocol's. Importing NumPy takes long, so only a program's call does."""

from __future__ import annotations

import re
from typing import Any

import numpy
from numpy.typing import NDArray

from .v1.run_service_pb2 import Argument, Array

_KINDS = {"b": "i1", "i": "i{}", "u": "ui{}", "f": "f{}"}


def to_argument(value: object) -> Argument:
    """Python's own numbers and lists take whatever type the function's argument has."""
    if isinstance(value, (bool, int, float, str, list, tuple)):
        return Argument(literal=_literal(value))
    array = numpy.asarray(value)
    kind, bits = array.dtype.kind, 8 * array.dtype.itemsize
    if array.dtype.name == "bfloat16":  # From the package ml_dtypes.
        element_type = "bf16"
    elif kind in _KINDS or kind == "c":
        element_type = f"complex<f{bits // 2}>" if kind == "c" else _KINDS[kind].format(bits)
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    else:
        raise TypeError(f"an input has to hold numbers, and this holds {array.dtype}")
    return Argument(array=Array(element_type=element_type, shape=array.shape, data=array.tobytes()))


def _literal(value: object) -> str:
    if isinstance(value, (numpy.ndarray, numpy.generic)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_literal, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_array(array: Array) -> NDArray[Any]:
    """A type that NumPy lacks is widened, as `mlird run` does for a .npy file."""
    name = array.element_type.replace("index", "i64")
    kind, digits = re.findall(r"(bf|f|ui|i)(\d+)", name)[0]
    size = 1 << max(int(digits) - 1 >> 3, 0).bit_length()
    code = "b" if name == "i1" else {"bf": "u", "f": "f", "ui": "u", "i": "i"}[kind]
    values: NDArray[Any] = numpy.frombuffer(bytearray(array.data), f"<{code}{size}")
    if kind == "bf":
        values = (values.astype("<u4") << 16).view("<f4")
    if name.startswith("complex"):
        values = values.view("<c16") if size == 8 else values.astype("<f4").view("<c8")
    return values.reshape(tuple(array.shape))
