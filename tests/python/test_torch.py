"""PyTorch's tensors as arguments, and kernels as its operators."""

import unittest
from typing import Any

import torch
from common import KERNELS, PackageTest

import tilewright as tw


def swish_of(x: Any, beta: float) -> Any:
    return x * torch.sigmoid(beta * x)


def swish_backward(gradient: Any, x: Any, beta: float) -> Any:
    s = torch.sigmoid(beta * x)
    return gradient * (s + beta * x * s * (1 - s))


class Torch(PackageTest):
    def setUp(self) -> None:
        super().setUp()
        torch.manual_seed(0)
        self.x = torch.randn(300, 77, requires_grad=True)
        self.op = tw.torch_op(
            self.swish, outputs=lambda x, beta: torch.empty_like(x), backward=swish_backward
        )

    def test_tensors_and_parameters_are_not_copied(self) -> None:
        y = torch.zeros(300, 77)
        self.swish(torch.nn.Parameter(self.x).T, torch.tensor(1.5), y.T)
        torch.testing.assert_close(y, swish_of(self.x, 1.5))
        self.swish(torch.empty(0, 77), 1.5, y[:0])
        for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.bool):
            narrow, wide = y.to(dtype)[:, ::2], torch.empty(300, 39, dtype=torch.float64)
            tw.load(KERNELS)[str(dtype).replace("torch.", "from_")](narrow, wide)
            self.assertTrue(torch.equal(wide, narrow.double()))
        with torch.inference_mode():
            y = torch.zeros(300, 77)
            self.swish(self.x, 2, y)
            torch.testing.assert_close(y, swish_of(self.x, 2))

    def test_what_is_refused(self) -> None:
        y = torch.zeros(300, 77)
        for code, cause, x in (
            ("dtype-mismatch", "holds f64", y.double()),
            ("bad-argument", "meta", y.to("meta")),
            ("bad-argument", "sparse", y.to_sparse()),
            ("bad-argument", "resolve_neg", torch.complex(y, y).conj().imag),
        ):
            with self.refused(code, cause, __file__):
                self.swish(x, 1.5, y)
        with self.refused("bad-destination", "requires a gradient"):
            self.swish(y, 1.5, self.x)
        with self.refused("bad-argument", "outputs"):
            tw.torch_op(self.swish)

    def test_autograd_notices_a_write(self) -> None:
        loss = (self.x * self.x).sum()
        with torch.no_grad():
            self.swish(self.x, 1.5, self.x)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            loss.backward()

    def test_beside_pytorchs_threads(self) -> None:
        a, y = torch.randn(512, 512), torch.empty(512, 512)
        for _ in range(3):
            tw.kernels.matmul()(a, a, y)
            torch.testing.assert_close(y, a @ a, rtol=1e-4, atol=1e-3)

    def test_an_operator_with_a_backward(self) -> None:
        torch.library.opcheck(self.op, (self.x, 1.5))
        found, expected = self.op(self.x, 1.5), swish_of(self.x, 1.5)
        torch.testing.assert_close(found, expected)
        gradients = [torch.autograd.grad(y.square().sum(), self.x) for y in (found, expected)]
        torch.testing.assert_close(*gradients)

    def test_several_outputs_and_updates_in_place(self) -> None:
        module = tw.load(KERNELS)
        both = tw.torch_op(module.both, lambda a, b: (torch.empty_like(a), torch.empty_like(a)))
        a, b = torch.randn(2, 50)
        torch.library.opcheck(both, (a, b))
        torch.testing.assert_close(both(a, b), (a + b, a * b))
        add_to, counts = tw.torch_op(module.add_to, name="tests::add_to"), torch.arange(4)
        torch.library.opcheck(add_to, (counts, 3))
        torch.ops.tests.add_to(counts, 3)
        self.assertEqual(counts.tolist(), [3, 4, 5, 6])

    def test_torch_compile_keeps_one_graph(self) -> None:
        compiled = torch.compile(lambda x: self.op(x + 1, 1.5).sum(), fullgraph=True)
        for x in (self.x, torch.randn(40, 77, requires_grad=True)):
            found, expected = compiled(x), swish_of(x + 1, 1.5).sum()
            torch.testing.assert_close(found, expected, rtol=1e-4, atol=0)
            torch.testing.assert_close(*(torch.autograd.grad(y, x) for y in (found, expected)))


if __name__ == "__main__":
    unittest.main()
