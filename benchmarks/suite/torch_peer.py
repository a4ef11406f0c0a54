"""PyTorch, eager and compiled."""

import os
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import gpt2
from .arrays import Array


def mamba_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor, skip: Tensor) -> Tensor:
    h, y, drive = torch.zeros_like(a.T), u * skip, delta * u
    decay = a.T.contiguous()
    for t in range(u.shape[1]):
        h = torch.addr(torch.exp(delta[0, t] * decay).mul_(h), b[0, t], drive[0, t])
        y[0, t].addmv_(h.T, c[0, t])
    return y


# Each takes the inputs, then the output, and returns the result. Eager operators write straight
# into the output where PyTorch has such a form.
EAGER: dict[str, Callable[..., Any]] = {
    "matmul": lambda a, b, out: torch.mm(a, b, out=out),
    "softmax": lambda x, out: torch.softmax(x, -1, out=out),
    "layer_norm": lambda x, scale, bias, _: functional.layer_norm(x, scale.shape, scale, bias),
    "rms_norm": lambda x, scale, _: functional.rms_norm(x, scale.shape, scale, 1e-5),
    "gelu": lambda x, out: torch.ops.aten.gelu.out(x, out=out),
    "add": lambda a, b, out: torch.add(a, b, out=out),
    "transpose": lambda x, out: out.copy_(x.T),
    "gather": lambda table, ids, out: torch.index_select(table, 0, ids, out=out),
    "scatter_add": lambda ids, values, out: out.index_add_(0, ids, values),
    "mamba_scan": lambda *arrays: mamba_scan(*arrays[:-1]),
    "max_pool": lambda x, _: functional.max_pool2d(x, 3, 2, 1),
    "attention": lambda q, k, v, _: functional.scaled_dot_product_attention(q, k, v),
    "causal_attention": lambda q, k, v, _: functional.scaled_dot_product_attention(
        q, k, v, is_causal=True
    ),
}

# The compiler would turn a write into the output into an extra copy, so it makes its own.
COMPILED: dict[str, Callable[..., Any]] = EAGER | {
    "softmax": lambda x, _: torch.softmax(x, -1),
    "gelu": lambda x, _: functional.gelu(x),
    "add": lambda a, b, _: a + b,
    "transpose": lambda x, _: x.T.contiguous(),
    "gather": lambda table, ids, _: functional.embedding(ids, table),
}


class Peer:
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        self.version = f"{torch.__version__}, {torch.backends.cpu.get_cpu_capability()}"
        self.release()

    def release(self) -> None:
        self.tensors: list[Tensor] = []
        self.before: Callable[[], Any] | None = None
        self.function: Callable[..., Any] = lambda: None
        self.result: Any = None

    def prepare(self, operation: str, variant: str, arrays: list[Array]) -> bool:
        self.tensors = [torch.from_numpy(array) for array in arrays]
        if operation == "gpt2":
            self.prepare_gpt2()
        elif variant == "compile":
            torch.compiler.reset()
            self.function = torch.compile(COMPILED[operation], dynamic=False, fullgraph=True)
        else:
            self.function = EAGER[operation]
        return True

    def prepare_gpt2(self) -> None:
        import transformers  # Slow to import, and only these rows need it.

        library: Any = transformers
        library.logging.disable_progress_bar()
        model = library.GPT2LMHeadModel.from_pretrained(os.environ[gpt2.VARIABLE])
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()  # Off the mapped file, onto aligned memory.
        prompt, *rest = (ids.long()[None] for ids in self.tensors[:-1])
        last: Any = None

        def feed_prompt(*_: Tensor) -> Any:
            nonlocal last
            last = model(prompt, logits_to_keep=1)
            return last.logits[0, -1]

        def decode(*_: Tensor) -> Any:
            nonlocal last
            for token in rest[0].unbind(1):
                last = model(token[None], last[1])  # The cache, whose name varies by version.
            return last.logits[0, -1]

        self.before, self.function = (feed_prompt, decode) if rest else (None, feed_prompt)

    def time_calls(self, count: int) -> float:
        begin = time.perf_counter()
        for _ in range(count):
            self.result = None  # Frees the last result first, so that the next reuses its memory.
            self.result = self.function(*self.tensors)
        return time.perf_counter() - begin

    def run(self, count: int) -> float:
        if self.before is None:
            return self.time_calls(count)
        seconds = 0.0
        for _ in range(count):
            self.before()
            seconds += self.time_calls(1)
        return seconds

    def finish(self) -> None:
        self.tensors[-1].copy_(self.result)
