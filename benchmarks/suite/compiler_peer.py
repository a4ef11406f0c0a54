"""The C++ compiler at -O1: on a user's first program, or on a file that only includes Halide.h."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from .arrays import Array
from .setup import SOURCE


class Peer:
    def __init__(self, _threads: int) -> None:
        self.version = subprocess.check_output(["g++", "--version"], text=True).splitlines()[0]
        self.folder = tempfile.TemporaryDirectory()
        self.object = Path(self.folder.name) / "result.o"
        self.arguments: list[str] = []
        self.arrays: list[Array] = []

    def prepare(self, _operation: str, variant: str, arrays: list[Array]) -> bool:
        self.arrays = arrays
        if variant == "halide":
            source = Path(self.folder.name) / "halide.cpp"
            source.write_text("#include <Halide.h>\n")
            folders = [Path(os.environ["HALIDE_INCLUDE"])]
        else:
            source = SOURCE / "tests/package/consumer/first-kernels.cpp"
            folders = [SOURCE / layer / "include" for layer in ("runtime", "dsl", "jit")]
        self.arguments = [str(source), *(f"-I{folder}" for folder in folders)]
        return variant != "halide" or (folders[0] / "Halide.h").exists()

    def run(self, count: int) -> float:
        begin = time.perf_counter()
        for _ in range(count):
            command = ["g++", "-std=c++20", "-O1", "-c", "-o", str(self.object), *self.arguments]
            subprocess.run(command, check=True)
        return time.perf_counter() - begin

    def finish(self) -> None:
        self.arrays[-1][0] = self.object.read_bytes().startswith(b"\x7fELF")

    def release(self) -> None:
        self.object.unlink(missing_ok=True)
