"""The process that runs one contender: python -m suite.worker LIBRARY THREADS.

It answers pickled requests, each a method of `Worker` and its arguments.
"""

import ctypes
import importlib
import math
import mmap
import os
import pickle
import signal
import sys
from typing import Any, Protocol

import numpy as np

from .arrays import Array, Problem, Repeated
from .native import Native

HUGE_PAGE = 2 << 20
PR_SET_PDEATHSIG = 1


class Contender(Protocol):
    version: str

    def prepare(self, operation: str, variant: str, arrays: list[Array]) -> bool:
        """Gets ready to fill the last array from the others; false if it lacks the operation."""

    def run(self, count: int) -> float:
        """The seconds that `count` calls take."""

    def finish(self) -> None:
        """Leaves the last call's result in the output."""

    def release(self) -> None:
        """Drops the prepared work."""


def allocate(like: Repeated, position: int) -> Array:
    """Zeros on huge pages, offset so that one call's arrays do not all share their cache sets."""
    size, stagger = math.prod(like.shape) * like.pattern.itemsize, position * 9 * mmap.PAGESIZE
    pages = mmap.mmap(-1, size + stagger + 2 * HUGE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if os.path.exists("/sys/kernel/mm/transparent_hugepage"):
        pages.madvise(mmap.MADV_HUGEPAGE)
    raw = np.frombuffer(pages, np.uint8)
    start = -raw.ctypes.data % HUGE_PAGE + stagger
    return raw[start : start + size].view(like.pattern.dtype).reshape(like.shape)


def periods(array: Array, like: Repeated) -> list[tuple[Array, Array]]:
    """Each stretch of `array`, with the rows of the pattern that belong there."""
    step = len(like.pattern)
    return [(array[i : i + step], like.pattern[: like.rows - i]) for i in range(0, like.rows, step)]


class Worker:
    def __init__(self, library: str, threads: int) -> None:
        self.contender: Contender = (
            Native(library, threads)
            if library.endswith(".so")
            else importlib.import_module(f"suite.{library}_peer").Peer(threads)
        )
        self.arrays: list[Array] = []

    def version(self) -> str:
        return self.contender.version

    def prepare(self, operation: str, variant: str, problem: Problem) -> float | None:
        """Runs the work once. Returns the worst error, or None if the contender cannot do it."""
        self.arrays = [allocate(x, i) for i, x in enumerate([*problem.inputs, problem.expected])]
        for array, source in zip(self.arrays, problem.inputs, strict=False):
            for stretch, rows in periods(array, source):
                stretch[...] = rows
        output = self.arrays[-1]
        output.fill(0 if problem.accumulates else 12345)
        if not self.contender.prepare(operation, variant, self.arrays):
            return None
        self.contender.run(1)
        self.contender.finish()
        stretches = periods(output, problem.expected)
        return float(np.max([np.max(abs(y - right) / (1 + abs(right))) for y, right in stretches]))

    def sample(self, warm_up: int, count: int) -> float:
        """The seconds of one call."""
        self.contender.run(warm_up)
        return self.contender.run(count) / count

    def release(self) -> None:
        self.contender.release()
        self.arrays = []


def main() -> None:
    # A worker that its parent left stopped could not end by itself.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    worker: Worker | None = None
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        reply: tuple[str | None, Any]
        try:
            worker = worker or Worker(sys.argv[1], int(sys.argv[2]))
            reply = (None, getattr(worker, method)(*arguments))
        except Exception as error:  # noqa: BLE001 (the parent reports it, and goes on)
            reply = (f"{type(error).__name__}: {error}", None)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
