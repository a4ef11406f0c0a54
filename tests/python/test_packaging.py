"""What pip makes of the checkout, as far as can be told without building the libraries again."""

import ast
import contextlib
import email
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path

from common import ROOT
from scikit_build_core import build as backend

import tilewright as tw
from tilewright import _core

SOURCE = ROOT / "jit/python"


def names_in(body: list[ast.stmt]) -> set[str]:
    defined = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return defined | {ast.unparse(node.target) for node in body if isinstance(node, ast.AnnAssign)}


class Packaging(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_the_build_backend_reads_the_project(self) -> None:
        with contextlib.chdir(ROOT):
            made = self.folder / backend.prepare_metadata_for_build_wheel(str(self.folder))
        metadata = email.message_from_string((made / "METADATA").read_text())
        self.assertEqual((metadata["Name"], metadata["Version"]), ("tilewright", tw.__version__))
        self.assertIn(
            "tilewright = tilewright_command:main", (made / "entry_points.txt").read_text()
        )

    def test_the_stubs_have_what_the_extension_has(self) -> None:
        stub = ast.parse((SOURCE / "tilewright/_core.pyi").read_text()).body
        (kernel,) = (node for node in stub if isinstance(node, ast.ClassDef))
        for declared, real in ((stub, _core), (kernel.body, _core.Kernel)):
            special = {name for name in vars(real) if name.startswith("__")}
            self.assertEqual(names_in(declared) - special, set(vars(real)) - special)

    def test_the_wheels_layout_carries_libraries_headers_and_command(self) -> None:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())
        wheel = project["tool"]["scikit-build"]["wheel"]
        prefix = self.folder / wheel["install-dir"]
        shutil.copytree(ROOT / wheel["packages"][0], prefix)
        shutil.copy(SOURCE / "tilewright_command.py", self.folder)
        for part in ([], ["--component", "python"]):
            install = ["cmake", "--install", os.environ["BUILD"], "--prefix", str(prefix), *part]
            subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        command = self.folder / "bin/tilewright"
        command.parent.mkdir()
        command.write_text(f"#!{sys.executable}\nfrom tilewright_command import main\nmain()\n")
        command.chmod(0o755)
        variables = {
            "PYTHONPATH": str(self.folder),
            "PATH": f"{command.parent}:{os.environ['PATH']}",
        }
        script = [sys.executable, "-B", str(ROOT / "tests/python/installed.py")]
        printed = subprocess.check_output(script, env=os.environ | variables, text=True)
        self.assertIn(f"works from {prefix}", printed)


if __name__ == "__main__":
    unittest.main()
