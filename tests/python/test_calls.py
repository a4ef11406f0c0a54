"""The arrays and numbers that a kernel takes, and those that it refuses."""

import array
import fractions
import sys
import unittest
from typing import Any

import ml_dtypes
import numpy as np
from common import KERNELS, PackageTest, assert_close, random, swish_of

import tilewright as tw


class OnlyDlpack:
    """An array of some other library."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __dlpack__(self, **options: Any) -> Any:
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.values.__dlpack_device__()


class Calls(PackageTest):
    def test_views_are_read_and_written_in_place(self) -> None:
        x = random(300, 77)
        for view in (x, x.T, x[::-1, ::2], x[5:9, 3:4], np.broadcast_to(x[0], (130, 77))):
            room = np.zeros((2 * view.shape[1], view.shape[0]), np.float32)
            self.swish(view, 1.5, room[::2].T)
            assert_close(room[::2].T, swish_of(view, 1.5))
            self.assertFalse(room[1::2].any())
        expected = swish_of(x, 1.5)
        self.swish(x, 1.5, x)
        assert_close(x, expected)

    def test_one_address_with_one_layout_after_another(self) -> None:
        x, y = random(8, 8), np.empty((8, 8), np.float32)
        for view in (x, x.T, x[:4], x[:4], x[::2], x):
            y[:] = 0
            self.swish(view, 1.5, y[: len(view)])
            assert_close(y[: len(view)], swish_of(view, 1.5))
        y.flags.writeable = False
        with self.refused("bad-destination", "read-only"):
            self.swish(x, 1.5, y)

    def test_empty_arrays(self) -> None:
        room = np.ones((4, 4), np.float32)
        self.swish(np.empty((0, 4), np.float32), 1.5, room[:0])
        self.swish(np.empty((4, 0), np.float32), 1.5, room[:, :0])
        self.assertTrue((room == 1).all())

    def test_mapped_and_misaligned_arrays(self) -> None:
        x, y = random(300, 77), np.empty((300, 77), np.float32)
        np.save("x.npy", x)
        mapped = np.load("x.npy", mmap_mode="r")
        shifted = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape)
        for given in (mapped, shifted):
            y[:] = 0
            self.swish(given, 1.5, y)
            assert_close(y, swish_of(x, 1.5))
        with self.refused("bad-destination", "argument 2 (y)", "read-only"):
            self.swish(x, 1.5, mapped)

    def test_element_types(self) -> None:
        module = tw.load(KERNELS)
        narrow = (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.float16)
        for dtype in (*narrow, np.uint8, np.int64, np.longlong, np.bool_):
            x = np.abs(3 * random(5, 18)).astype(dtype)[:, ::2]
            y = np.empty(x.shape)
            module[f"from_{x.dtype}"](x, y)
            np.testing.assert_array_equal(y, x.astype(np.float64))

    def test_dlpack_and_buffers(self) -> None:
        x, y = random(9, 8), np.zeros((8, 9), np.float32)
        x.flags.writeable = False
        before = sys.getrefcount(x), sys.getrefcount(y)
        self.swish(OnlyDlpack(x.T), 1.5, OnlyDlpack(y))
        assert_close(y, swish_of(x.T, 1.5))
        self.assertEqual((sys.getrefcount(x), sys.getrefcount(y)), before)
        with self.refused("bad-destination", "read-only"):
            self.swish(y.T, 1.5, OnlyDlpack(x))
        with self.refused("dtype-mismatch", "holds f64"):
            self.swish(OnlyDlpack(np.ones((8, 9))), 1.5, y)
        counts = array.array("q", [1, 2])
        tw.load(KERNELS).add_to(counts, 5)
        self.assertEqual(counts.tolist(), [6, 7])

    def test_numbers(self) -> None:
        x, y = random(3, 4), np.empty((3, 4), np.float32)
        for two in (2, 2.0, np.float32(2), np.int8(2), np.array(2.0), fractions.Fraction(2)):
            y[:] = 0
            self.swish(x, two, y)
            assert_close(y, swish_of(x, 2))
        add_to, total = tw.load(KERNELS).add_to, np.zeros(1, np.int64)
        add_to(total, 2**62 + 1)
        self.assertEqual(total[0], 2**62 + 1)
        with self.refused("dtype-mismatch", "Pass an integer"):
            add_to(total, 1.5)
        for huge in (2**63, 2**64):
            with self.refused("bad-argument", "argument 1"):
                add_to(total, huge)

    def test_wrong_arguments_blame_the_python_line(self) -> None:
        x, y = random(3, 4), np.zeros((3, 4), np.float32)
        with self.refused("dtype-mismatch", "(x) holds float64", "takes f32") as caught:
            line = sys._getframe().f_lineno + 1
            self.swish(x.astype(np.float64), 1.5, y)
        self.assertEqual((caught.exception.file, caught.exception.line), (__file__, line))

        field = np.zeros((3, 4), [("a", "f4"), ("b", "u1")])["a"]
        for code, cause, arguments in (
            ("dtype-mismatch", ">f4", (x.astype(">f4"), 1.5, y)),
            ("dtype-mismatch", "object", (x.astype(object), 1.5, y)),
            ("bad-argument", "(In<f32> x, Scalar<f32> beta, Out<f32> y) takes 3", (x, y)),
            ("bad-argument", "type list", (x.tolist(), 1.5, y)),
            ("bad-argument", "type NoneType", (x, 1.5, None)),
            ("bad-argument", "type str", (x, "1.5", y)),
            ("bad-argument", "takes a number", (x, x, y)),
            ("bad-argument", "stride", (field, 1.5, y)),
            ("limit-exceeded", "8 dimensions", (x.reshape(3, 4, *[1] * 7), 1.5, y)),
            ("aliased-arguments", "overlaps", (y[1:], 1.5, y[:2])),
        ):
            with self.subTest(cause), self.refused(code, cause, __file__):
                self.swish(*arguments)
        with self.refused("bad-argument", "by position"):
            self.swish(x, 1.5, y=y)  # type: ignore[call-arg]
        self.assertFalse(y.any())


if __name__ == "__main__":
    unittest.main()
