"""The kernel library, which needs no C++ compiler.

Each function takes settings and gives a kernel, whose arguments are its inputs and then its
outputs: `softmax()(x, y)`. Tensors hold float32 unless another type is named. Shapes and defaults
are those of the ONNX operator of the same meaning, and `...` stands for any leading dimensions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tilewright._errors import Error
from tilewright._kernel import Kernel, Recipe, make

Pair = int | Sequence[int]
"""Height and width, or one number for both."""


def _kernel(name: str, **settings: Any) -> Kernel:
    return make(Recipe(name, settings=tuple(settings.items())))


def _pairs(**given: Pair) -> dict[str, tuple[int, ...]]:
    return {
        name: tuple(value) if isinstance(value, Sequence) else (value, value)
        for name, value in given.items()
    }


def _id_type(ids: DTypeLike) -> str:
    name = str(np.dtype(ids))
    if name not in ("int32", "int64"):
        raise Error("bad-argument", f"ids are int32 or int64, not {name}")
    return name


def add() -> Kernel:
    """(a, b) -> a + b, with broadcasting."""
    return _kernel("add")


def gelu(*, approximate: bool = False) -> Kernel:
    """(x) -> GELU of each element; `approximate` uses the tanh form."""
    return _kernel("gelu", approximate=approximate)


def softmax(*, axis: int = -1) -> Kernel:
    """(x) -> softmax along the axis."""
    return _kernel("softmax", axis=axis)


def layer_norm(*, epsilon: float = 1e-5, axis: int = -1, trailing: bool = False) -> Kernel:
    """(x, scale, bias) -> x normalised along the axis, or with `trailing` all later ones too."""
    return _kernel("layer_norm", epsilon=epsilon, axis=axis, trailing=trailing)


def rms_norm(*, epsilon: float = 1e-5, axis: int = -1, trailing: bool = False) -> Kernel:
    """(x, scale) -> x / sqrt(mean(x * x) + epsilon) * scale."""
    return _kernel("rms_norm", epsilon=epsilon, axis=axis, trailing=trailing)


def cumsum(*, axis: int = -1) -> Kernel:
    """(x) -> running sums along the axis."""
    return _kernel("cumsum", axis=axis)


def top_k(*, axis: int = -1) -> Kernel:
    """(x [..., N]) -> values [..., K], int64 indices [..., K]: the K largest, largest first."""
    return _kernel("top_k", axis=axis)


def cross_entropy(
    *, ignore_index: int | None = None, axis: int = -1, ids: DTypeLike = "int32"
) -> Kernel:
    """(logits [..., C], labels [...] of type `ids`) -> each row's loss [...]."""
    return _kernel("cross_entropy", ignore_index=ignore_index, axis=axis, ids=_id_type(ids))


def matmul(*, tile_m: int = 128, tile_k: int = 128, tile_n: int = 512) -> Kernel:
    """(a [..., M, K], b [..., K, N]) -> [..., M, N]."""
    return _kernel("matmul", tile_m=tile_m, tile_k=tile_k, tile_n=tile_n)


def matmul_bf16() -> Kernel:
    """`matmul` of bfloat16 operands, accumulated and stored as float32."""
    return _kernel("matmul_bf16")


def matmul_int8() -> Kernel:
    """`matmul` of int8 operands, exact in int32."""
    return _kernel("matmul_int8")


def quantised_matmul(*, format: str = "Q8_0") -> Kernel:
    """(x [M, K], uint8 weights [N, bytes], as a GGUF file holds them) -> [M, N]."""
    return _kernel("quantised_matmul", format=format)


def matmul_bias_gelu(*, approximate: bool = False) -> Kernel:
    """(a, b, bias) -> gelu(matmul(a, b) + bias)."""
    return _kernel("matmul_bias_gelu", approximate=approximate)


def rms_norm_qkv(*, epsilon: float = 1e-5) -> Kernel:
    """(x [..., D], scale [D], weights [D, N]) -> matmul(rms_norm(x, scale), weights)."""
    return _kernel("rms_norm_qkv", epsilon=epsilon)


def transpose(*, order: Sequence[int] = ()) -> Kernel:
    """(x) -> x with axis order[i] as axis i. With no order, the axes are reversed."""
    return _kernel("transpose", order=tuple(order))


def embedding(*, ids: DTypeLike = "int32") -> Kernel:
    """(table [V, entry...], ids [...]) -> [..., entry...]."""
    return _kernel("embedding", ids=_id_type(ids))


def embedding_gradient(*, ids: DTypeLike = "int32") -> Kernel:
    """(ids [...], gradient [..., entry...], table_gradient [V, entry...]): adds to the last."""
    return _kernel("embedding_gradient", ids=_id_type(ids))


def attention(
    *,
    causal: bool = False,
    left_window: int | None = None,
    right_window: int | None = None,
    scale: float | None = None,
) -> Kernel:
    """(q [B, H, L, D], k [B, G, S, D], v [B, G, S, E]) -> [B, H, L, E]."""
    return _kernel(
        "attention", causal=causal, left_window=left_window, right_window=right_window, scale=scale
    )


def paged_attention() -> Kernel:
    """(q [B, H, D], k [pages, G, S, D], v [pages, G, S, E], block_table, lengths) -> [B, H, E].

    The table [B, blocks] and the lengths [B] are int32.
    """
    return _kernel("paged_attention")


def rotary_embedding(*, interleaved: bool = False) -> Kernel:
    """(x [..., L, D], cos [L, R], sin [L, R]) -> x with its first R pairs rotated."""
    return _kernel("rotary_embedding", interleaved=interleaved)


def selective_scan() -> Kernel:
    """(u [B, L, D], delta [B, L, D], a [D, N], b [B, L, N], c [B, L, N], skip [D]) -> [B, L, D]."""
    return _kernel("selective_scan")


def max_pool(
    *, size: Pair = 2, stride: Pair = 1, padding: Pair = 0, channels_last: bool = False
) -> Kernel:
    """(x [batch, channels, height, width]) -> the largest element of each window."""
    pairs = _pairs(size=size, stride=stride, padding=padding)
    return _kernel("max_pool", channels_last=channels_last, **pairs)


def average_pool(
    *, size: Pair = 2, stride: Pair = 1, padding: Pair = 0, channels_last: bool = False
) -> Kernel:
    """(x [batch, channels, height, width]) -> the mean of each window."""
    pairs = _pairs(size=size, stride=stride, padding=padding)
    return _kernel("average_pool", channels_last=channels_last, **pairs)


def conv2d(
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    channels_last: bool = False,
    winograd: bool = False,
) -> Kernel:
    """(x, weights [filters, channels / groups, height, width], bias [filters]) -> y."""
    pairs = _pairs(stride=stride, padding=padding, dilation=dilation)
    return _kernel("conv2d", groups=groups, channels_last=channels_last, winograd=winograd, **pairs)


def resize_nearest() -> Kernel:
    """(x [batch, channels, height, width]) -> x at the output's height and width."""
    return _kernel("resize_nearest")
