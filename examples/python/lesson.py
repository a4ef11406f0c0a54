"""Calls a Tilewright kernel on NumPy and PyTorch arrays, with no copies.

Usage: python lesson.py build/lib/liblesson_python.so

DLPack describes an array to another library: an address, a shape, strides and an element type. That
and ctypes are all the binding there is. Numba is here because it brings an LLVM of its own, and
both JITs must go on working in one process.
"""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
CAPSULE_NAME = b"dltensor"


class Exported:
    """A tensor from C++. Give it to one `from_dlpack`, which then owns it."""

    def __init__(self, pointer: ctypes.c_void_p) -> None:
        self.capsule = new_capsule(pointer, CAPSULE_NAME, None)

    def __dlpack__(self, **_: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # The CPU.


def call(function: Any, arrays: list[Any], *rest: Any) -> None:
    # Each capsule keeps its array's description alive until the call has returned.
    capsules = [array.__dlpack__() for array in arrays]
    pointers = [ctypes.c_void_p(capsule_pointer(capsule, CAPSULE_NAME)) for capsule in capsules]
    function.restype = ctypes.c_char_p
    if error := function(*pointers, *rest):
        raise ValueError(error.decode())


def softmax_by_numba() -> Callable[[np.ndarray], np.ndarray]:
    def softmax(x: np.ndarray) -> np.ndarray:
        y = np.empty(x.shape, np.float64)
        for row in range(x.shape[0]):
            e = np.exp(x[row] - x[row].max())
            y[row] = e / e.sum()
        return y

    return numba.njit(softmax)


def main(path: str) -> None:
    x = np.random.default_rng(0).standard_normal((300, 77), dtype=np.float32)
    expected = softmax_by_numba()(x)  # Numba's LLVM is now loaded, and has compiled.
    library = ctypes.CDLL(str(Path(path).resolve()))

    y = np.zeros_like(x)
    call(library.softmax_into, [x, y])
    np.testing.assert_allclose(y, expected, rtol=1e-5)
    print("NumPy: the kernel wrote into the array that it was given")

    # Strides travel too, so views work, and the two libraries can be mixed.
    columns = torch.zeros(300, 77)
    call(library.softmax_into, [x.T, columns.T])
    torch.testing.assert_close(columns, torch.from_numpy(x).softmax(0))
    print("PyTorch: the same through transposed views")

    for from_dlpack in (np.from_dlpack, torch.from_dlpack):
        result = ctypes.c_void_p()
        call(library.softmax_new, [x], ctypes.byref(result))
        np.testing.assert_allclose(from_dlpack(Exported(result)), expected, rtol=1e-5)
    print("Both took over a tensor that Tilewright had allocated")

    try:
        call(library.softmax_into, [x.astype(np.float64), y])
    except ValueError as error:
        print(f"A mistake becomes an exception: {error}")
    else:
        sys.exit("float64 should have been refused")

    np.testing.assert_allclose(softmax_by_numba()(x), y, rtol=1e-5)
    print("Numba still compiles")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
