"""The library from Python. Its kernels have tests of their own: these follow the settings."""

import inspect
import os
import unittest
from typing import Any

import ml_dtypes
import numpy as np
from common import PackageTest, assert_close, random
from numpy.lib.stride_tricks import sliding_window_view

import tilewright as tw
from tilewright import kernels


def softmax(x: np.ndarray, axis: int) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def check(kernel: tw.Kernel, inputs: list[Any], expected: np.ndarray) -> None:
    y = np.zeros(expected.shape, np.float32)
    kernel(*inputs, y)
    assert_close(y, expected)


class Library(PackageTest):
    def setUp(self) -> None:
        os.environ["CXX"] = "no-such-compiler"

    def test_every_kernel_is_made_and_names_its_parameters(self) -> None:
        functions = [
            function
            for name, function in inspect.getmembers(kernels, inspect.isfunction)
            if function.__module__ == kernels.__name__ and not name.startswith("_")
        ]
        self.assertGreaterEqual(len(functions), 24)
        for function in functions:
            self.assertEqual(function().name, function.__name__)
            for parameter in function().parameters:
                self.assertNotRegex(parameter.name, r"^(arg\d+)?$")

    def test_rows(self) -> None:
        x, scale = random(6, 9), random(9)
        check(kernels.softmax(), [x], softmax(x, 1))
        check(kernels.softmax(axis=0), [x], softmax(x, 0))
        check(kernels.cumsum(axis=0), [x], x.cumsum(0))
        normal = (x - x.mean()) / np.sqrt(x.var() + 0.5)
        layer_norm = kernels.layer_norm(epsilon=0.5, axis=0, trailing=True)
        check(layer_norm, [x, scale, x], normal * scale + x)
        check(
            kernels.rms_norm(epsilon=2),
            [x, scale],
            x * scale / np.sqrt((x * x).mean(1) + 2)[:, None],
        )
        labels = np.array([0, 1, 2, 3, 4, 5])
        loss = -np.log(softmax(x, 1))[labels, labels] * (labels != 2)
        check(kernels.cross_entropy(ignore_index=2, ids=labels.dtype), [x, labels], loss)
        values, indices = np.empty((2, 9), np.float32), np.empty((2, 9), np.int64)
        kernels.top_k(axis=0)(x, values, indices)
        np.testing.assert_array_equal(indices, np.argsort(-x, 0)[:2])

    def test_products_and_moves(self) -> None:
        a, b = random(6, 9), random(9, 5)
        check(kernels.matmul(tile_k=4), [a, b], a @ b)
        narrow = [m.astype(ml_dtypes.bfloat16) for m in (a, b)]
        check(kernels.matmul_bf16(), narrow, narrow[0].astype(float) @ narrow[1].astype(float))
        # A block of Q8_0 is an f16 scale and 32 integers.
        block = np.frombuffer(np.float16(0.5).tobytes() + bytes(range(32)), np.uint8)
        y = np.empty((1, 1), np.float32)
        kernels.quantised_matmul(format="Q8_0")(np.ones((1, 32), np.float32), block[None], y)
        self.assertAlmostEqual(y[0, 0], 0.5 * sum(range(32)), delta=0.25)
        cubic = np.sqrt(2 / np.pi) * (a + 0.044715 * a**3)
        check(kernels.gelu(approximate=True), [a], a / 2 * (1 + np.tanh(cubic)))
        x = random(2, 3, 4)
        check(kernels.transpose(order=[1, 0, 2]), [x], x.transpose(1, 0, 2))
        check(kernels.embedding(), [a, np.array([5, 0], np.int32)], a[[5, 0]])

    def test_attention_and_images(self) -> None:
        q = random(1, 1, 7, 4)
        back = np.subtract.outer(np.arange(7), np.arange(7))
        scores = np.where((back >= 0) & (back <= 2), 0.3 * q[0, 0] @ q[0, 0].T, -np.inf)
        attention = kernels.attention(causal=True, left_window=2, scale=0.3)
        check(attention, [q, q, q], softmax(scores, 1) @ q)
        x, weights = random(1, 1, 8, 9), random(1, 1, 2, 3)
        windows = sliding_window_view(x, (2, 3), axis=(2, 3))
        check(kernels.max_pool(size=(2, 3), stride=2), [x], windows.max((4, 5))[..., ::2, ::2])
        last = kernels.max_pool(size=(2, 3), channels_last=True)
        check(last, [x[0, ..., None]], windows.max((4, 5))[0, ..., None])
        padded = sliding_window_view(np.pad(x[0, 0], [(0, 0), (1, 1)]), (2, 3))
        expected = (padded * weights[0, 0]).sum((2, 3))[None, None, ::2]
        conv2d = kernels.conv2d(stride=(2, 1), padding=(0, 1))
        check(conv2d, [x, weights, np.zeros(1, np.float32)], expected)

    def test_mistakes_blame_the_python_line(self) -> None:
        with self.refused("shape-mismatch", __file__):
            kernels.matmul()(random(2, 3), random(4, 5), random(2, 5))
        with self.refused("bad-argument", "'size' cannot be (1, 2, 3)", __file__):
            kernels.max_pool(size=(1, 2, 3))
        with self.refused("bad-argument", "int32 or int64"):
            kernels.embedding(ids=np.float32)

    def test_asking_again_gives_the_compiled_kernel(self) -> None:
        self.assertIs(kernels.softmax(), kernels.softmax(axis=-1))


if __name__ == "__main__":
    unittest.main()
