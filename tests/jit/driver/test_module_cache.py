"""When a kernel file is built again, and what a fault leaves behind."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from program import PROGRAM, ProgramTest

HEADER = "my $value #1.hpp"
SOURCE = f"""#include "{HEADER}"
namespace tw = tilewright;
const auto fill = tw::kernel("fill", [](tw::Out<int> y) {{ tw::store(y(tw::all), value + 0); }});
TILEWRIGHT_EXPORT(fill);
"""
# The real compiler, with a record of each run and something for a test to do after it.
COMPILER = """#!/bin/sh
echo "$*" >> runs
{} "$@" && eval "${{AFTERWARDS:-}}"
"""
RUN = "run fill.cpp 1 -o y.npy"


class ModuleCache(ProgramTest):
    cache: Path

    @classmethod
    def setUpClass(cls) -> None:
        home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        compiler = home / "my c++"
        compiler.write_text(COMPILER.format(shlex.quote(os.environ["CXX"])))
        compiler.chmod(0o755)
        os.environ.update(CXX=str(compiler), XDG_CACHE_HOME=str(home))
        cls.cache = home / "tilewright"

    def setUp(self) -> None:
        super().setUp()
        Path("fill.cpp").write_text(SOURCE)
        Path(HEADER).write_text("constexpr int value = 1;\n")

    def result(self, **variables: str) -> tuple[int, int]:
        """What the kernel stores, and how many times its file was compiled for that."""
        Path("runs").write_text("")
        with mock.patch.dict(os.environ, variables):
            self.succeeds(RUN)
        return int(np.load("y.npy")[0]), Path("runs").read_text().count("fill.cpp")

    def test_contents_decide_what_is_built_again(self) -> None:
        self.assertEqual(self.result(), (1, 1))
        self.assertIn("precompiled.hpp", Path("runs").read_text())
        Path("fill.cpp").touch()
        Path(HEADER).touch()
        self.assertEqual(self.result(), (1, 0))

        before = Path(HEADER).stat()
        Path(HEADER).write_text("constexpr int value = 2;\n")
        os.utime(HEADER, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.result(), (2, 1))
        Path("fill.cpp").write_text(SOURCE.replace("+ 0", "+ 5"))
        self.assertEqual(self.result(), (7, 1))

        # Another compiler. So small a cache spares it a precompiled header.
        Path("newer").write_text(Path(os.environ["CXX"]).read_text())
        Path("newer").chmod(0o755)
        self.assertEqual(self.result(CXX="./newer", TILEWRIGHT_CACHE_MB="16"), (7, 1))
        self.assertEqual(self.result(), (7, 0))

    def test_an_edit_during_the_build_is_not_missed(self) -> None:
        edit = f'case "$*" in *fill.cpp*) sed -i s/1/3/ {shlex.quote(HEADER)};; esac'
        self.assertEqual(self.result(AFTERWARDS=edit), (1, 1))
        self.assertEqual(self.result(), (3, 1))

    def test_two_processes_build_one_file_at_once(self) -> None:
        commands = [[PROGRAM, "run", "fill.cpp", "1", "-o", f"{i}.npy"] for i in range(2)]
        for i, process in enumerate([subprocess.Popen(command) for command in commands]):
            self.assertEqual(process.wait(300), 0)
            self.assertEqual(np.load(f"{i}.npy").tolist(), [1])
        self.assertEqual(self.result(), (1, 0))

    def test_a_kill_leaves_nothing_half_written(self) -> None:
        stall = (
            'case "$*" in *fill.cpp*) truncate -s 999 "$TMPDIR/module.so"; : >cut; sleep 300;; esac'
        )
        variables = os.environ | {"AFTERWARDS": stall}
        with subprocess.Popen([PROGRAM, *RUN.split()], env=variables, process_group=0) as process:
            while not Path("cut").exists():
                self.assertIsNone(process.poll())
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)
        self.assertFalse(Path("y.npy").exists())
        # Its folder goes at the first build after an hour.
        (abandoned,) = (self.cache / "builds").iterdir()
        os.utime(abandoned, (0, time.time() - 4000))
        self.assertEqual(self.result(), (1, 1))
        self.assertEqual(list((self.cache / "builds").iterdir()), [])

    # The last by name, so that no other test has to make the precompiled header again.
    def test_what_is_damaged_is_made_again(self) -> None:
        self.assertEqual(self.result(), (1, 1))
        for path in [*self.cache.glob("module-*"), *self.cache.glob("headers-1/*/*.gch")]:
            os.truncate(path, path.stat().st_size // 2)
        self.assertEqual(self.result(), (1, 2))
        self.assertEqual(list(self.cache.glob("headers-1/*")), [])
        self.assertEqual(self.result(), (1, 0))

    def test_no_cache_and_no_compiler(self) -> None:
        Path("scratch").mkdir()
        self.assertEqual(self.result(XDG_CACHE_HOME="/dev/null", TMPDIR="scratch"), (1, 1))
        self.assertEqual(list(Path("scratch").iterdir()), [])
        with mock.patch.dict(os.environ, CXX="no-such-compiler"):
            self.fails(RUN, "compile-error", "'no-such-compiler' was not found", "CXX")


if __name__ == "__main__":
    unittest.main()
