"""What a problem is made of."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Repeated:
    """An array of `rows` rows, which are those of `pattern` over and over."""

    pattern: Array
    rows: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, *self.pattern.shape[1:])


@dataclass(frozen=True)
class Problem:
    inputs: list[Repeated]
    expected: Repeated
    tolerance: float = 2e-5  # Absolute plus relative.
    flops: float = 0
    bytes_moved: float = 0
    accumulates: bool = False  # The output starts as zeros, and each call adds to it.


def whole(array: Array) -> Repeated:
    return Repeated(array, len(array))
