"""Worker processes, of which only one runs at a time.

The others are stopped by a signal, so each threading runtime may spin between calls as it likes,
and still takes no core from a rival. Their C++ and OpenMP libraries never meet, either.
"""

import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from .entrants import Entrant
from .setup import ContenderError, Setting, Setup


def spawn(command: list[str], setup: Setup, library: str, setting: Setting) -> Any:
    return subprocess.Popen(
        ["taskset", "--cpu-list", ",".join(map(str, setting.cpus())), *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=setup.environment(library, setting),
    )


class Process:
    def __init__(self, location: str, setup: Setup, library: str, setting: Setting) -> None:
        command = [sys.executable, "-m", "suite.worker", location, str(setting.threads)]
        self.child = spawn(command, setup, library, setting)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the process's `Worker`."""
        self.child.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self.child.stdin)
            self.child.stdin.flush()
            error, result = pickle.load(self.child.stdout)
        except (EOFError, BrokenPipeError):
            raise ContenderError(f"its process ended with status {self.child.wait()}") from None
        self.child.send_signal(signal.SIGSTOP)
        if error is not None:
            raise ContenderError(error)
        return result

    def alive(self) -> bool:
        return self.child.poll() is None

    def close(self) -> None:
        self.child.kill()
        self.child.wait()
        with suppress(BrokenPipeError):
            self.child.stdin.close()


class Pool:
    """Keeps processes from row to row, since some take seconds to start."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.processes: dict[tuple[str, str, Setting], Process] = {}
        self.versions: dict[str, str] = {}

    def get(self, entrant: Entrant, setting: Setting) -> Process | None:
        """The entrant's process, or None if its library is missing."""
        setting = Setting(entrant.threads or setting.threads, setting.held)
        key = (entrant.library, entrant.name, setting)
        if key not in self.processes or not self.processes[key].alive():
            label = entrant.library + " at AVX2" * setting.held
            location = self.setup.locate(entrant.library, setting)
            if location is None:
                self.versions[label] = "missing"
                return None
            self.processes[key] = Process(location, self.setup, entrant.library, setting)
            self.versions[label] = self.processes[key].ask("version")
        return self.processes[key]

    def probe(self, what: str, setting: Setting) -> list[float]:
        """The numbers that ours/probe.cpp prints."""
        program = self.setup.build / "bin/bench_probe"
        child = spawn([str(program), what], self.setup, "tilewright", setting)
        output, _ = child.communicate()
        if child.returncode != 0:
            raise ContenderError(f"bench_probe {what} ended with status {child.returncode}")
        return [float(word) for word in output.split()]

    def close(self) -> None:
        for process in self.processes.values():
            process.close()
