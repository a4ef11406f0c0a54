"""Times one row: every contender is checked, and then they take turns."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from .arrays import Problem
from .entrants import Entrant, Row
from .processes import Pool, Process
from .setup import ContenderError, Setting

SAMPLE_SECONDS = 0.01  # Short calls are repeated to fill this.
LONG_CALL_SECONDS = 0.05  # Such a call dwarfs the cost of waking up, so it needs no warm-up.
SLOW_CALL_SECONDS = 0.5  # A row with such a call gets fewer rounds.


@dataclass
class Timing:
    name: str
    status: str = "ok"  # Or: missing, unsupported, wrong, failed.
    detail: str = ""
    samples: list[float] = field(default_factory=list)  # Seconds for one call.

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """The interquartile range over the median."""
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return (high - low) / self.median


@dataclass
class Result:
    row: Row
    setting: Setting
    flops: float
    bytes_moved: float
    ours: Timing
    peers: list[Timing]

    @property
    def fastest_peer(self) -> Timing | None:
        timed = [peer for peer in self.peers if peer.status == "ok"]
        return min(timed, key=lambda peer: peer.median, default=None)

    @property
    def ratio(self) -> float | None:
        """Above 1, Tilewright is faster."""
        peer = self.fastest_peer
        return peer.median / self.ours.median if peer and self.ours.status == "ok" else None


@contextmanager
def recording_failure(timing: Timing) -> Iterator[None]:
    try:
        yield
    except ContenderError as error:
        timing.status, timing.detail = "failed", str(error)


class Runner:
    """One entrant in one row."""

    def __init__(self, entrant: Entrant) -> None:
        self.entrant = entrant
        self.timing = Timing(entrant.name)
        self.process: Process | None = None
        self.seconds = 0.0  # Of one call, as last seen.

    def prepare(self, pool: Pool, setting: Setting, operation: str, problem: Problem) -> None:
        with recording_failure(self.timing):
            self.process = pool.get(self.entrant, setting)
            if self.process is None:
                self.timing.status = "missing"
                return
            error = self.process.ask("prepare", operation, self.entrant.variant, problem)
            if error is None:
                self.timing.status = "unsupported"
            elif not error <= problem.tolerance:
                self.timing.status, self.timing.detail = "wrong", f"an error of {error:.2g}"

    def sample(self) -> None:
        if self.process is None or self.timing.status != "ok":
            return
        with recording_failure(self.timing):
            if not self.seconds:
                self.seconds = self.process.ask("sample", 0, 1)
                if self.seconds > SLOW_CALL_SECONDS:
                    self.timing.samples.append(self.seconds)
                    return
            count = max(1, round(SAMPLE_SECONDS / self.seconds))
            warm_up = 0 if self.seconds > LONG_CALL_SECONDS else (count + 1) // 2
            self.seconds = self.process.ask("sample", warm_up, count)
            self.timing.samples.append(self.seconds)

    def release(self) -> None:
        if self.process is not None:
            with suppress(ContenderError):
                self.process.ask("release")


def measure(pool: Pool, row: Row, setting: Setting, problem: Problem, seconds: float) -> Result:
    runners = [Runner(entrant) for entrant in (row.ours, *row.peers)]
    for runner in runners:
        runner.prepare(pool, setting, row.operation, problem)
    deadline, rounds, fewest = time.monotonic() + seconds, 0, 7
    while any(runner.timing.status == "ok" for runner in runners):
        first = rounds % len(runners)
        for runner in runners[first:] + runners[:first]:
            runner.sample()
            fewest = 3 if runner.seconds > SLOW_CALL_SECONDS else fewest
        rounds += 1
        if rounds >= fewest and time.monotonic() > deadline:
            break
    for runner in runners:
        runner.release()
    ours, *peers = (runner.timing for runner in runners)
    return Result(row, setting, problem.flops, problem.bytes_moved, ours, peers)
