"""Compares Tilewright with its peers, and writes results.json, results.md and results.svg."""

import argparse
import os
import re
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from . import chart, gpt2, quantised, report
from .checks import PROBES, Limits, baseline_checks, derived_checks, probe_checks
from .entrants import COMPILED, HALIDE, Row
from .measure import measure
from .problems import OPERATIONS
from .processes import Pool
from .rows import GROUP_TARGETS, all_rows
from .setup import ContenderError, Setting, Setup, cpu_flags, cpu_info, package_folder

CPUS = len(os.sched_getaffinity(0))


def thread_counts(text: str) -> list[int]:
    counts = sorted({CPUS if word == "all" else int(word) for word in text.split(",")})
    if not 1 <= counts[0] <= counts[-1] <= CPUS:
        raise argparse.ArgumentTypeError(f"this process has {CPUS} CPUs")
    return counts


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", type=pattern, metavar="REGEX", help="run the rows that one matches")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--peers", action="store_true", help="first install current peers in the build folder")
    add("--threads", type=thread_counts, default="1,all", help="counts to use (default: 1,all)")
    add("--isa", choices=["native", "avx2"], help="only this (default: both, if they differ)")
    add("--quick", action="store_true", help="leave out torch.compile and Halide")
    add("--against", type=pattern, default="", metavar="REGEX", help="only peers that it matches")
    add("--baseline", type=Path, metavar="BUILD", help="compare with that build, not with peers")
    add("--seconds", type=float, default=0.7, help="least time to sample a row for (default: 0.7)")
    add("--without-dot", action="store_true", help="run bf16 and int8 even with no dot instruction")
    add("--no-build", action="store_true", help="measure the build folder as it is")
    add("--output", type=Path, metavar="DIR", help="for the results (default: BUILD/bench)")
    for folder in ("build", "work", "conda"):  # run.sh gives these.
        add(f"--{folder}", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def selected(name: str, options: argparse.Namespace) -> bool:
    return not options.filters or any(f.search(name) for f in options.filters)


def with_chosen_peers(row: Row, options: argparse.Namespace) -> Row:
    if options.baseline:
        earlier = replace(row.ours, name="baseline", library="baseline")
        return replace(row, peers=(earlier,) * (row.ours.library == "tilewright"), target=0.95)
    slow = (COMPILED.name, HALIDE.name) if options.quick else ()
    peers = (p for p in row.peers if options.against.search(p.name) and not p.name.startswith(slow))
    return replace(row, peers=tuple(peers))


def obstacle(row: Row, options: argparse.Namespace) -> str | None:
    if row.needs and not cpu_flags() & set(row.needs) and not options.without_dot:
        return "this CPU has no dot instruction for the type"
    if row.operation == "gpt2" and gpt2.VARIABLE not in os.environ:
        return "the weights are missing; --peers downloads them"
    if row.operation in quantised.OPERATIONS and not package_folder("gguf"):
        return "the gguf package, which gives the answer, is missing; --peers installs it"
    return f"it needs {row.threads} CPUs" if (row.threads or 1) > CPUS else None


def settings_of(row: Row, options: argparse.Namespace) -> list[Setting]:
    holds = [options.isa == "avx2"]
    if options.isa is None and row.group in GROUP_TARGETS and "avx512f" in cpu_flags():
        holds.append(True)
    counts = [row.threads] if row.threads else options.threads
    return [Setting(threads, held) for held in holds for threads in counts]


def run_all(
    run: report.Run, pool: Pool, rows: list[Row], probes: list[str], options: argparse.Namespace
) -> None:
    def announce(number: int, name: str, setting: Setting) -> None:
        if setting not in run.limits:
            run.limits[setting] = Limits(*pool.probe("limits", setting))
        total = len(rows) + len(probes)
        print(f"[{number}/{total}] {name}, {setting}: ", end="", file=sys.stderr, flush=True)

    for number, row in enumerate(rows, 1):
        problem = (OPERATIONS | quantised.OPERATIONS)[row.operation](*row.sizes)
        for setting in settings_of(row, options):
            announce(number, row.name, setting)
            run.results.append(measure(pool, row, setting, problem, options.seconds))
            print(report.progress_line(run.results[-1]), file=sys.stderr)
    for number, name in enumerate(probes, len(rows) + 1):
        setting = Setting(options.threads[-1], options.isa == "avx2")
        announce(number, name, setting)
        checks = list(probe_checks(pool, name, setting))
        print(", ".join(f"{check.value:.2f}" for check in checks), file=sys.stderr)
        run.checks += checks


def write_results(run: report.Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    table = report.markdown(run)
    for suffix, text in {"json": report.to_json(run), "md": table, "svg": chart.svg(run)}.items():
        partial = folder / f"results.{suffix}.partial"
        partial.write_text(text, encoding="utf-8")
        partial.replace(folder / f"results.{suffix}")
    print(f"\n{table}\nWrote results.json, results.md and results.svg in {folder}")


def main() -> int:
    options = parse_arguments()
    rows = [with_chosen_peers(row, options) for row in all_rows() if selected(row.name, options)]
    probes = [name for name in PROBES if selected(name, options) and not options.baseline]
    if not rows and not probes:
        print("No row matches; --list names them.", file=sys.stderr)
        return 2
    if options.list:
        print("\n".join([row.name for row in rows] + probes))
        return 0
    if folder := gpt2.folder():
        os.environ[gpt2.VARIABLE] = str(folder)
    skipped = {row.name: why for row in rows if (why := obstacle(row, options))}
    cpu = f"{cpu_info('model name', 'CPU part')} (family {cpu_info('cpu family') or 'unknown'})"
    options.work.mkdir(parents=True, exist_ok=True)
    stopped = False
    with (
        tempfile.TemporaryDirectory() as temporary,
        closing(
            Pool(
                Setup(options.build, options.work, options.conda, Path(temporary), options.baseline)
            )
        ) as pool,
    ):
        run = report.Run(cpu, pool.versions, skipped=skipped)
        try:
            run_all(run, pool, [row for row in rows if row.name not in skipped], probes, options)
        except (KeyboardInterrupt, ContenderError, OSError) as error:
            print(f"\nStopped early. {error}", file=sys.stderr)
            stopped = True
    run.checks += (
        baseline_checks(run.results)
        if options.baseline
        else derived_checks(run.results, run.limits)
    )
    if run.results or run.checks or not stopped:
        write_results(run, options.output or options.build / "bench")
    # A missed target is a result. A wrong answer of ours is a failure.
    return int(stopped or any(result.ours.status != "ok" for result in run.results))


if __name__ == "__main__":
    sys.exit(main())
