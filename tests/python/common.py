"""What the tests of the Python package share."""

import contextlib
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tilewright as tw

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples/kernel_files"
KERNELS = ROOT / "tests/python/kernels.cpp"


def random(*shape: int) -> np.ndarray:
    """Seeded float32 values."""
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def swish_of(x: Any, beta: float) -> np.ndarray:
    """The right answer, in double precision."""
    wide = np.asarray(x, np.float64)
    return wide / (1 + np.exp(-beta * wide))


def assert_close(found: Any, expected: Any) -> None:
    """Allows for the rounding of float32."""
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-5)


class PackageTest(unittest.TestCase):
    """Each test starts in an empty folder, and has the example's `swish`."""

    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.swish = tw.load(EXAMPLES / "swish.cpp").swish

    @contextlib.contextmanager
    def refused(self, code: str, *causes: str) -> Iterator[Any]:
        """The block must raise an Error with this code, whose text has each cause."""
        with self.assertRaises(tw.Error) as caught:
            yield caught
        self.assertEqual(caught.exception.code, code, caught.exception)
        for cause in causes:
            self.assertIn(cause, str(caught.exception))
