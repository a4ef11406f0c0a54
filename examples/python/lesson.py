"""Calls, dumps and times a kernel file from Python, and weighs a small call against Numba's."""

import math
import pickle
import timeit
from pathlib import Path

import numba
import numpy as np

import tilewright as tw


@numba.njit
def swish_by_numba(x: np.ndarray, beta: float, y: np.ndarray) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            y[i, j] = x[i, j] / (1 + math.exp(-beta * x[i, j]))


def nanoseconds_for_a_call(function: object) -> float:
    small = np.ones((1, 4), np.float32)
    names = {"function": function, "x": small, "y": small.copy()}
    runs = timeit.repeat("function(x, 1.5, y)", globals=names, number=10_000, repeat=10)
    return min(runs) / 10_000 * 1e9


def main() -> None:
    # The C++ compiler builds the file once, and the cache has it until the file changes.
    swish = tw.load(Path(__file__).resolve().parent.parent / "kernel_files/swish.cpp").swish
    print(swish)

    # A kernel writes into the array that it is given. Nothing is copied, so views work too.
    x = np.random.default_rng(0).standard_normal((300, 77), np.float32)
    y, expected = np.empty_like(x), np.empty_like(x)
    swish(x.T, 1.5, y.T)
    swish_by_numba(x, 1.5, expected)
    np.testing.assert_allclose(y, expected, rtol=1e-5)

    print(swish.dump("schedule", x, 1.5, y))
    print(swish.bench(x, 1.5, y, seconds=0.1))

    # The library's kernels need no compiler, and neither does one that comes from a pickle.
    tw.kernels.softmax()(x, y)
    np.testing.assert_allclose(y.sum(axis=1), 1, rtol=1e-5)
    pickle.loads(pickle.dumps(swish))(x, 1.5, y)
    np.testing.assert_allclose(y, expected, rtol=1e-5)

    try:
        swish(x.astype(np.float64), 1.5, y)
    except tw.Error as error:
        print(f"A mistake is an exception: {error}")

    print(f"A call on 1 x 4 arrays: {nanoseconds_for_a_call(swish):.0f} ns", end="")
    print(f"; Numba's: {nanoseconds_for_a_call(swish_by_numba):.0f} ns")


if __name__ == "__main__":
    main()
