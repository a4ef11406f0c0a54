"""Compares tilewright-llama with llama.cpp on a whole model: speed, memory and logits."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .__main__ import thread_counts
from .report import table
from .setup import SOURCE, ContenderError, Setting, Setup, build_llama_cpp, package_folder, quietly

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TYPES = ("Q4_0", "Q8_0", "Q4_K_M")
PROMPT_TOKENS, NEW_TOKENS = 512, 128


@dataclass(frozen=True)
class Finished:
    output: str
    errors: str
    seconds: float
    peak_bytes: int  # Resident, with the pages of mapped files.


def model_file(work: Path, programs: Path, kind: str) -> Path:
    """The model as llama.cpp's own quantiser makes it. Both programs run this one file."""
    folder = work / "llama-models"
    folder.mkdir(exist_ok=True)
    exact, wanted = folder / "BF16.gguf", folder / f"{kind}.gguf"
    if not exact.exists():
        quietly(sys.executable, SOURCE / "examples/llama/convert.py", MODEL, exact, "--type=BF16")
    if not wanted.exists():
        quietly(programs / "llama-quantize", exact, folder / "partial", kind)
        (folder / "partial").replace(wanted)
    return wanted


@dataclass(frozen=True)
class Contest:
    """One model file on one number of threads."""

    setup: Setup
    programs: Path  # llama.cpp's.
    model: Path
    setting: Setting

    def run(self, *command: str | Path) -> Finished:
        cpus = ",".join(map(str, self.setting.cpus()))
        environment = self.setup.environment("tilewright", self.setting)
        del environment["GLIBC_TUNABLES"]  # Its huge pages would count as the programs' memory.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            pinned = ["taskset", "--cpu-list", cpus, *command]
            child = subprocess.Popen(pinned, stdout=output, stderr=errors, env=environment)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            texts = [file.read().decode(errors="replace") for file in (output, errors)]
        if child.returncode != 0:
            raise ContenderError(f"{command[0]} failed: {texts[1]}")
        return Finished(texts[0], texts[1], seconds, usage.ru_maxrss * 1024)

    def ours(self, prompt: int, more: int) -> Finished:
        program = self.setup.build / "bin/tilewright-llama"
        lengths = ["--prompt", " the" * prompt, "--tokens", str(more), "--ignore-end"]
        return self.run(program, "--model", self.model, *lengths)

    def theirs(self, prompt: int, more: int) -> Finished:
        lengths = ["-p", str(prompt), "-n", str(more), "-t", str(self.setting.threads)]
        program = self.programs / "llama-bench"
        return self.run(program, "-m", self.model, *lengths, "-r", "1", "-o", "json")

    def round(self) -> dict[str, float]:
        prompt, their_prompt = self.ours(PROMPT_TOKENS, 1), self.theirs(PROMPT_TOKENS, 0)
        # The first new token comes from the prompt, so one more makes the steps as many as theirs.
        text, their_text = self.ours(1, NEW_TOKENS + 1), self.theirs(0, NEW_TOKENS)
        return {
            "prompt": our_rate(prompt, f"prompt: {PROMPT_TOKENS}"),
            "their prompt": json.loads(their_prompt.output)[0]["avg_ts"],
            "text": our_rate(text, f"one at a time: {NEW_TOKENS}"),
            "their text": json.loads(their_text.output)[0]["avg_ts"],
            "first": self.ours(16, 1).seconds,
            "memory": prompt.peak_bytes,
            "their memory": their_prompt.peak_bytes,
        }

    def cells(self, rounds: int) -> list[str]:
        self.ours(1, 1)  # Fills the cache of compiled kernels.
        samples = [self.round() for _ in range(rounds)]
        middle = {key: statistics.median(s[key] for s in samples) for key in samples[0]}
        size = self.model.stat().st_size

        def pair(key: str, target: float) -> str:
            ours, theirs = middle[key], middle[f"their {key}"]
            verdict = "met" if ours / theirs >= target else "MISSED"
            return f"{ours:.0f} / {theirs:.0f} = {ours / theirs:.2f} ({target:g}: {verdict})"

        bandwidth = float(
            self.run(self.setup.build / "bin/bench_probe", "limits").output.split()[1]
        )
        return [
            f"{self.model.stem}, {size / 1e6:.0f} MB",
            str(self.setting.threads),
            pair("prompt", 2),
            pair("text", 1.2),
            f"{middle['text'] * size / 1e9 / bandwidth:.2f}",
            f"{middle['first']:.2f} s",
            f"{middle['memory'] / 1e6:.0f} / {middle['their memory'] / 1e6:.0f}",
        ]


def our_rate(finished: Finished, label: str) -> float:
    found = re.search(rf"^{label} tokens in .* ([\d.]+) tokens/s$", finished.errors, re.MULTILINE)
    if found is None:
        raise ContenderError(f"tilewright-llama did not report '{label}': {finished.errors}")
    return float(found[1])


def speed_table(contests: list[Contest], rounds: int) -> str:
    heading = ["File", "Threads", "Prompt, tokens/s", "Generation, tokens/s"]
    heading += ["Share of bandwidth", "First token", "Peak memory, MB"]
    rows = [contest.cells(rounds) for contest in contests]
    return "Each pair is Tilewright / llama.cpp.\n\n" + table(heading, rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --llama", description=__doc__)
    add = parser.add_argument
    add("types", nargs="*", default=TYPES, help=f"of llama-quantize (default: {' '.join(TYPES)})")
    add("--only", choices=["speed", "logits"], help="leave the other comparison out")
    add("--threads", type=thread_counts, default="1,all", help="counts to use (default: 1,all)")
    add("--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="(default: 3)")
    add("--peers", action="store_true", help="first install current peers in the build folder")
    add("--no-build", action="store_true", help="measure the build folder as it is")
    for folder in ("build", "work", "conda"):  # run.sh gives these.
        add(f"--{folder}", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def compare(options: argparse.Namespace, setup: Setup) -> bool:
    """Prints the tables, and returns whether our answers were right."""
    programs = build_llama_cpp(setup.work, "native", "llama-bench", "llama-quantize")
    if programs is None or not all(map(package_folder, ("gguf", "ml_dtypes", "transformers"))):
        raise ContenderError("llama.cpp or a Python package is missing; --peers installs them")
    models = [model_file(setup.work, programs, kind) for kind in options.types]
    if options.only != "logits":
        settings = [Setting(threads) for threads in options.threads]
        contests = [Contest(setup, programs, m, setting) for m in models for setting in settings]
        print(f"\n{speed_table(contests, options.rounds)}", flush=True)
    if options.only == "speed":
        return True
    # PyTorch comes last, since a child's peak memory starts from its parent's.
    from .llama_logits import compare_logits

    return compare_logits(setup, MODEL, models)


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary:
        setup = Setup(options.build, options.work, options.conda, Path(temporary))
        try:
            return 0 if compare(options, setup) else 1
        except ContenderError as error:
            print(f"Stopped early: {error}", file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(main())
