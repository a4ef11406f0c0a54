"""A contender that is a C++ library; contender/contender.cpp is the other side."""

import ctypes
from typing import Any

from .arrays import Array


class CArray(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("rank", ctypes.c_int64), ("sizes", ctypes.c_int64 * 4))


class Native:
    def __init__(self, path: str, threads: int) -> None:
        self.library = ctypes.CDLL(path)
        version = ctypes.c_char_p()
        self.call("start", threads, ctypes.byref(version))
        self.version = (version.value or b"").decode()

    def call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.library, f"bench_{name}")
        function.restype = ctypes.c_char_p
        if (error := function(*arguments)) is not None:
            raise RuntimeError(error.decode(errors="replace"))

    def prepare(self, operation: str, variant: str, arrays: list[Array]) -> bool:
        parts = [CArray(x.ctypes.data, x.ndim, x.shape) for x in arrays]
        described = (CArray * len(arrays))(*parts)
        supported = ctypes.c_bool()
        names = (operation.encode(), variant.encode())
        self.call("prepare", *names, described, len(arrays), ctypes.byref(supported))
        return supported.value

    def run(self, count: int) -> float:
        seconds = ctypes.c_double()
        self.call("run", ctypes.c_int64(count), ctypes.byref(seconds))
        return seconds.value

    def finish(self) -> None:
        self.call("finish")

    def release(self) -> None:
        self.call("release")
