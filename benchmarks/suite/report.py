"""A run's results as Markdown and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from .checks import Check, Limits
from .measure import Result, Timing
from .setup import Setting

FORMAT_VERSION = 1


@dataclass
class Run:
    cpu: str
    versions: dict[str, str]
    limits: dict[Setting, Limits] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Rows, with the reason.


def duration(seconds: float) -> str:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{seconds / size:.{2 if seconds < 10 * size else 1}f} {unit}"


def describe(timing: Timing) -> str:
    if timing.status != "ok":
        return timing.status
    return f"{duration(timing.median)} ±{50 * timing.spread:.0f}%"


def rate(result: Result) -> str:
    work, unit = (result.flops, "GFLOP/s") if result.flops else (result.bytes_moved, "GB/s")
    if not work or result.ours.status != "ok" or result.row.group in ("compile", "cache", "launch"):
        return ""
    return f"{work / result.ours.median / 1e9:.1f} {unit}"


def ratio(result: Result) -> str:
    if result.ratio is None:
        return "none"
    return f"{result.ratio:.{3 if result.ratio < 0.1 else 2}f}"


def verdict(result: Result) -> str:
    target = result.row.target
    if target is None or result.ratio is None:
        return ""
    return f"{target:g}: {'met' if result.ratio >= target else 'MISSED'}"


def by_speed(result: Result) -> list[str]:
    shown = [peer for peer in result.peers if peer.status != "unsupported"]
    shown.sort(key=lambda peer: peer.median if peer.status == "ok" else float("inf"))
    return [f"{peer.name} {describe(peer)}" for peer in shown]


def progress_line(result: Result) -> str:
    ours = " ".join(filter(None, [describe(result.ours), rate(result)]))
    judged = f"{ratio(result)} ({verdict(result) or 'no target'})" if result.ratio else ""
    parts = [judged, f"ours {ours}", ", ".join(by_speed(result))]
    faults = [f"\n  {t.name}: {t.detail}" for t in (result.ours, *result.peers) if t.detail]
    return "; ".join(filter(None, parts)) + "".join(faults)


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def results_table(results: list[Result]) -> str:
    def cells(r: Result) -> list[str]:
        fastest, *others = by_speed(r) or [""]
        ours = [describe(r.ours), rate(r)]
        return [r.row.name, ratio(r), verdict(r), *ours, fastest, ", ".join(others)]

    heading = ["Row", "Ratio", "Target", "Tilewright", "Rate", "Fastest peer", "Other peers"]
    return table(heading, [cells(result) for result in results])


def checks_table(checks: list[Check]) -> str:
    def cells(c: Check) -> list[str]:
        target = f"{c.target:g} or {'less' if c.at_most else 'more'}"
        return [c.name, f"{c.value:.2f}", f"{target}: {'met' if c.met else 'MISSED'}"]

    return table(["Figure", "Value", "Target"], [cells(check) for check in checks])


def markdown(run: Run) -> str:
    parts = [
        f"CPU: {run.cpu}. A ratio is the fastest peer's median time over Tilewright's.",
        "The figure after ± is half the interquartile range.",
        table(["Contender", "Version"], [list(pair) for pair in run.versions.items()]),
    ]
    for setting, limits in run.limits.items():
        parts += [
            f"### {setting}",
            f"Limits: FMA {limits.gflops:.0f} GFLOP/s, memory {limits.gbytes_per_second:.1f} GB/s.",
        ]
        if results := [result for result in run.results if result.setting == setting]:
            parts.append(results_table(results))
        if checks := [check for check in run.checks if check.setting == setting]:
            parts.append(checks_table(checks))
    if run.skipped:
        parts.append(table(["Not run", "Why"], [list(pair) for pair in run.skipped.items()]))
    return "\n\n".join(parts) + "\n"


def to_json(run: Run) -> str:
    def timing(t: Timing) -> dict[str, Any]:
        summary = {"median_seconds": t.median, "spread": t.spread} if t.status == "ok" else {}
        return summary | asdict(t)

    def row(r: Result) -> dict[str, Any]:
        return {
            "name": r.row.name,
            **asdict(r.setting),
            "ratio": r.ratio,
            "target": r.row.target,
            "flops": r.flops,
            "bytes": r.bytes_moved,
            "ours": timing(r.ours),
            "peers": [timing(peer) for peer in r.peers],
        }

    document = {
        "version": FORMAT_VERSION,
        "cpu": run.cpu,
        "contenders": run.versions,
        "limits": [asdict(setting) | asdict(limits) for setting, limits in run.limits.items()],
        "rows": [row(result) for result in run.results],
        "checks": [asdict(check) | {"met": check.met} for check in run.checks],
        "skipped": run.skipped,
    }
    return json.dumps(document, indent=1) + "\n"
