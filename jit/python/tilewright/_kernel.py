"""A kernel, and how another process makes it again."""

import functools
import os
from typing import Any, NamedTuple

from tilewright import _core
from tilewright._errors import Error
from tilewright._results import Benchmark, Comparison, Report, parse_measurement

PICKLE_FORMAT = 1

Pairs = tuple[tuple[str, Any], ...]


class Recipe(NamedTuple):
    """All that a kernel is made from."""

    name: str
    image: bytes | None = None
    """The built module that exports it, or None for one of the library."""
    label: str = ""
    """Where that came from, for messages."""
    settings: Pairs = ()
    options: Pairs = ()


class Parameter(NamedTuple):
    """One of a kernel's parameters."""

    name: str
    kind: str
    """In, Out, InOut or Scalar."""
    dtype: str
    """Such as f32."""


class Kernel(_core.Kernel):
    """Call it with an array or a number for each parameter, outputs included.

    Get one from `load`, `compile` or `kernels`. Any number of threads may call it at once, and it
    can be pickled.
    """

    def __init__(self, recipe: Recipe) -> None:
        settings = dict(recipe.settings)
        if recipe.image is None:
            made = _core.library_kernel(recipe.name, settings)
        else:
            label = os.fsencode(recipe.label)
            made = _core.exported_kernel(recipe.image, label, recipe.name, settings)
        super().__init__(made._with_options(**dict(recipe.options)) if recipe.options else made)
        self._recipe = recipe

    @property
    def name(self) -> str:
        """As it was exported."""
        return self._recipe.name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """In the order of a call."""
        return tuple(Parameter(*parameter) for parameter in self._parameters())

    def with_options(
        self,
        *,
        target: str | None = None,
        isa: str | None = None,
        engine: str | None = None,
        threads: int | None = None,
        stop_at_nan: bool | None = None,
    ) -> "Kernel":
        """The same kernel with other options. Those that are left out stay as they are."""
        given = dict(
            target=target, isa=isa, engine=engine, threads=threads, stop_at_nan=stop_at_nan
        )
        changes = {name: value for name, value in given.items() if value is not None}
        return make(self._recipe._replace(options=_changed(self._recipe.options, changes)))

    def with_settings(self, **settings: float) -> "Kernel":
        """The same kernel with other values for the settings that its file exported it with."""
        if self._recipe.image is None:
            raise Error("bad-argument", f"give the settings to kernels.{self.name}()")
        return make(self._recipe._replace(settings=_changed(self._recipe.settings, settings)))

    def dump(self, stage: str, *arguments: Any) -> str:
        """The kernel as text at one stage, such as "loops" or "assembly". It runs nothing."""
        return self._dump(stage, arguments).decode(errors="replace")

    def dump_after(self, name: str, *arguments: Any) -> str:
        """The same after one of the compiler's passes."""
        return self._dump_after(name, arguments).decode(errors="replace")

    def warnings(self, *arguments: Any) -> list[str]:
        """What runs here, but would cost or fail on the kernel's target. It runs nothing."""
        return self._warnings(arguments).decode(errors="replace").split("\0")[:-1]

    def bench(self, *arguments: Any, seconds: float = 1.0) -> Benchmark:
        """Times a call, for at most about `seconds`. What it writes is put back."""
        return Benchmark(*parse_measurement(*self._bench(arguments, seconds)))

    def compare(self, other: "Kernel", *arguments: Any, seconds: float = 1.0) -> Comparison:
        """Times this kernel and another in turns, on the same arguments."""
        return Comparison(*parse_measurement(*self._compare(other, arguments, seconds)))

    def report(self, *arguments: Any, seconds: float = 1.0) -> Report:
        """Times a call, and makes a page with its source, loops and assembly side by side."""
        return Report(self._report(arguments, seconds).decode(errors="replace"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (PICKLE_FORMAT, *self._recipe)

    def __repr__(self) -> str:
        listed = ", ".join(f"{kind}<{dtype}> {name}" for name, kind, dtype in self.parameters)
        return f"<tilewright.Kernel {self.name}({listed})>"


def _changed(pairs: Pairs, changes: dict[str, Any]) -> Pairs:
    return tuple(sorted({**dict(pairs), **changes}.items()))


# A worker unpickles a kernel for every task, and a loop may ask the library for one at every turn.
@functools.lru_cache(maxsize=256)
def make(recipe: Recipe) -> Kernel:
    """The kernel, with all that it has compiled if it was made lately."""
    return Kernel(recipe)


def check_format(number: int) -> None:
    """Refuses a pickle that another version laid out differently."""
    if number != PICKLE_FORMAT:
        raise Error("bad-file", f"the pickle has format {number}, and only {PICKLE_FORMAT} is read")


def _restore(number: int, *fields: Any) -> Kernel:
    check_format(number)
    return make(Recipe(*fields))
