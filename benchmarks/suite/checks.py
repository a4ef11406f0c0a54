"""The targets that are not one row's ratio to a peer."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from .measure import Result
from .processes import Pool
from .rows import GROUP_TARGETS, all_rows
from .setup import Setting

PROBES = ("memory/allocations", "memory/softmax", "memory/matmul")


@dataclass(frozen=True)
class Limits:
    gflops: float
    gbytes_per_second: float


@dataclass(frozen=True)
class Check:
    name: str
    setting: Setting
    value: float
    target: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.value <= self.target if self.at_most else self.value >= self.target


def group_means(results: list[Result], setting: Setting) -> Iterator[Check]:
    for group, target in GROUP_TARGETS.items():
        ratios = [r.ratio for r in results if r.row.group == group and r.ratio]
        if ratios:
            total = sum(row.group == group for row in all_rows())
            name = f"{group}: geometric mean of {len(ratios)} of {total} ratios"
            yield Check(name, setting, statistics.geometric_mean(ratios), target)


def shares_of_limits(results: list[Result], setting: Setting, limits: Limits) -> Iterator[Check]:
    matmuls = [r for r in results if r.row.group == "matmul"]
    rates = [r.flops / t.median for r in matmuls for t in (r.ours, *r.peers) if t.status == "ok"]
    for result in (r for r in results if r.ours.status == "ok"):
        row, seconds = result.row, result.ours.median
        if row.group == "attention" and rates:
            name = f"{row.name}: share of the best f32 matmul's FLOP rate"
            yield Check(name, setting, result.flops / seconds / max(rates), 0.75)
        if (row.group, row.label) == ("gpt2", "decode"):
            name = f"{row.name}: share of the bandwidth bound (this or its ratio will do)"
            share = result.bytes_moved / seconds / 1e9 / limits.gbytes_per_second
            yield Check(name, setting, share, 0.9)


def derived_checks(results: list[Result], limits: dict[Setting, Limits]) -> Iterator[Check]:
    for setting, limit in limits.items():
        own = [result for result in results if result.setting == setting]
        yield from group_means(own, setting)
        yield from shares_of_limits(own, setting, limit)


def baseline_checks(results: list[Result]) -> Iterator[Check]:
    for setting in dict.fromkeys(result.setting for result in results):
        if ratios := [r.ratio for r in results if r.setting == setting and r.ratio]:
            name = f"geometric mean of {len(ratios)} ratios to the baseline"
            yield Check(name, setting, statistics.geometric_mean(ratios), 1.0)


def probe_checks(pool: Pool, name: str, setting: Setting) -> Iterator[Check]:
    what = name.partition("/")[2]
    numbers = pool.probe(what, setting)
    if what == "allocations":
        yield Check(f"{name}: in 1,000 warm launches", setting, numbers[0], 0, at_most=True)
        return
    _, short, scratch, long = numbers
    # Each worker may keep 16 MiB of packing space and a planned arena, which is far smaller.
    allowed = 18 * setting.threads
    yield Check(f"{name}: MiB of scratch at 10x the rows", setting, scratch / 2**20, allowed, True)
    yield Check(f"{name}: time for 10x the rows, in tens", setting, long / short / 10, 1.1, True)
