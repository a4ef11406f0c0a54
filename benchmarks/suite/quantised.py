"""Products with weights in GGUF's block formats. The gguf package says what the bytes stand for."""

import importlib
from collections.abc import Callable
from functools import partial

import numpy as np

from .arrays import Array, Problem, Repeated, whole
from .problems import PERIOD

# Each format, with the places in a block of its f16 scales.
FORMATS = {
    "Q8_0": (0,),
    "Q4_0": (0,),
    "Q5_0": (0,),
    "Q4_K": (0, 2),
    "Q5_K": (0, 2),
    "Q6_K": (208,),
    "IQ4_NL": (0,),
    "MXFP4": (),
}


def random_weights(name: str, k: int) -> tuple[Array, Array]:
    """One period of rows, as bytes and as what they stand for."""
    gguf = importlib.import_module("gguf")  # Only these rows need it.
    kind = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    rng = np.random.default_rng(2)
    blocks = rng.integers(0, 256, (PERIOD * k // weights, size), dtype=np.uint8)
    for first in FORMATS[name]:
        scales = rng.uniform(2**-13, 2**-12, (len(blocks), 1)).astype(np.float16)
        blocks[:, first : first + 2] = scales.view(np.uint8)
    if name == "MXFP4":  # Its scale is one byte, an exponent.
        blocks[:, 0] = rng.integers(118, 122, len(blocks))
    stored = blocks.reshape(PERIOD, -1)
    return stored, gguf.dequantize(stored, kind).astype(np.float64)


def quantised_matmul(name: str, tokens: int, k: int, n: int) -> Problem:
    stored, weights = random_weights(name, k)
    # Whole numbers that reach 127 in each 32 lose nothing when a contender quantises them, in
    # blocks of whatever size, so the tolerance need only allow for rounding.
    x = np.random.default_rng(1).integers(-127, 128, (tokens, k)).astype(np.float64)
    x[:, ::32] = np.where(x[:, ::32] < 0, -127, 127)
    x /= 2 ** np.round(np.log2((x @ weights.T).std()))
    product = (x @ weights.T)[:, np.arange(n) % PERIOD].astype(np.float32)
    inputs = [whole(x.astype(np.float32)), Repeated(stored, n)]
    # One token is bound by reading the weights, so its rate is given in bytes.
    flops = 2 * tokens * k * n if tokens > 1 else 0
    return Problem(inputs, whole(product), 1e-4, flops, bytes_moved=n * stored.shape[1])


OPERATIONS: dict[str, Callable[..., Problem]] = {
    f"quantised_{name}": partial(quantised_matmul, name) for name in FORMATS
}
