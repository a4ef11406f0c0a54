"""Tries an installed package from an empty folder.

Usage: installed.py [--self-contained]
With the flag, LLVM and oneTBB must be the package's own.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tilewright as tw

PACKAGE = Path(tw.__file__).parent
SWISH = Path(__file__).resolve().parents[2] / "examples/kernel_files/swish.cpp"


def check_libraries(loaded: str, pattern: str) -> None:
    """Each library in the text whose name matches must lie in or beside the package."""
    paths = set(re.findall(rf"/\S*/lib(?:{pattern})[^/\s]*", loaded))
    for name in pattern.split("|"):
        assert any(f"/lib{name}" in path for path in paths), f"{name} is not among {paths}"
    for path in paths:
        assert Path(path).resolve().is_relative_to(PACKAGE.parent.resolve()), path


def main() -> None:
    own = "tilewright|LLVM|tbb" if sys.argv[1:] == ["--self-contained"] else "tilewright"
    assert (PACKAGE / "py.typed").is_file() and (PACKAGE / "_core.pyi").is_file()
    shutil.copy(SWISH, "swish.cpp")
    x = np.random.default_rng(0).standard_normal((1024, 512), np.float32)
    expected = x / (1 + np.exp(-1.5 * x))
    np.save("x.npy", x)

    command = shutil.which("tilewright", path=f"{Path(sys.executable).parent}:{os.getenv('PATH')}")
    assert command is not None
    timed = subprocess.check_output([command, "bench", "swish.cpp", "1024x1024", "1.5"], text=True)
    assert timed.startswith("swish: "), timed
    # The loader says which libraries the command starts with.
    run = [command, "run", "swish.cpp", "x.npy", "1.5", "-o", "y.npy"]
    traced = subprocess.run(
        run, env=os.environ | {"LD_DEBUG": "libs"}, capture_output=True, text=True, check=True
    )
    check_libraries(" ".join(re.findall("calling init: (.*)", traced.stderr)), own)
    np.testing.assert_allclose(np.load("y.npy"), expected, rtol=1e-5)

    y = np.empty_like(x)
    tw.load("swish.cpp").swish(x, 1.5, y)
    np.testing.assert_allclose(y, expected, rtol=1e-5)
    tw.kernels.softmax()(x, y)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
    check_libraries(Path("/proc/self/maps").read_text(), own)
    assert list(Path("cache").glob("tilewright/[0-9a-f]*.twcode")), "the disk cache is off"
    print(f"Tilewright {tw.__version__} works from {PACKAGE}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # So small a cache keeps no precompiled header, which one build would not repay.
        os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", TILEWRIGHT_CACHE_MB="16")
        main()
