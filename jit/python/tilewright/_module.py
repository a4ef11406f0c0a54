"""Kernel files."""

import os
from collections.abc import Iterator
from typing import Any

from tilewright import _core
from tilewright._errors import Error
from tilewright._kernel import PICKLE_FORMAT, Kernel, Recipe, check_format, make


class Module:
    """The kernels that one file exports: `module.swish`, or `module["swish"]`.

    Iterating gives their names. It has no other public attribute, so any name is free.
    """

    def __init__(self, label: str, image: bytes, names: list[str]) -> None:
        self.__made_from = (label, image, names)
        vars(self).update({name: make(Recipe(name, image, label)) for name in names})

    def __getattr__(self, name: str) -> Kernel:
        raise AttributeError(self.__lacks(name))

    def __getitem__(self, name: str) -> Kernel:
        if name not in list(self):
            raise Error("bad-argument", self.__lacks(name))
        kernel: Kernel = vars(self)[name]
        return kernel

    def __iter__(self) -> Iterator[str]:
        return iter(self.__made_from[2])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (PICKLE_FORMAT, *self.__made_from)

    def __repr__(self) -> str:
        return f"<tilewright.Module {self.__made_from[0]!r}: {', '.join(self)}>"

    def __lacks(self, name: str) -> str:
        listed = ", ".join(map(repr, self))
        return f"{self.__made_from[0]!r} exports no kernel {name!r}, only {listed}"


def _restore(number: int, *fields: Any) -> Module:
    check_format(number)
    return Module(*fields)


def load(path: str | os.PathLike[str]) -> Module:
    """Loads a kernel file, or a module that `tilewright_add_module` built.

    The C++ compiler builds a file unless the cache has it. Load it again after an edit.
    """
    return Module(os.fsdecode(path), *_core.load(os.fsencode(path)))


def compile(text: str) -> Module:
    """The same for the text of a kernel file. Its `#include "..."` looks in the current folder."""
    label = "<text>"
    return Module(label, *_core.compile(text.encode(), label.encode()))
