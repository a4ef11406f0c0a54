"""Runs the program under test in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["PROGRAM"]


class ProgramTest(unittest.TestCase):
    """Each test starts in an empty folder."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def call(self, words: str, *more: str) -> subprocess.CompletedProcess[str]:
        """Runs a command; `more` holds arguments that have spaces."""
        command = [PROGRAM, *words.split(), *more]
        return subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)

    def succeeds(self, words: str, *more: str) -> subprocess.CompletedProcess[str]:
        """Runs a command that must exit with zero."""
        result = self.call(words, *more)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def fails(self, words: str, *causes: str, status: int = 1) -> str:
        """Runs a command that must give one line with each cause, and change no file."""
        before = files()
        result = self.call(words)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"\Aerror: [^\n]+\n\Z")
        for cause in causes:
            self.assertIn(cause, result.stderr)
        self.assertEqual(files(), before)
        return result.stderr


def files() -> dict[Path, bytes]:
    """Everything under the current folder."""
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
