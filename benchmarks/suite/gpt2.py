"""GPT-2 (124M) in NumPy, for the answer that its contenders must give."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Weights = dict[str, Array]

MODEL = "openai-community/gpt2"
VARIABLE = "TILEWRIGHT_BENCH_GPT2"
LAYERS = 12
HEADS = 12


def folder() -> Path | None:
    """The folder that the environment names, else the one in Hugging Face's cache."""
    if VARIABLE in os.environ:
        return Path(os.environ[VARIABLE])
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"))
    hub = Path(os.environ.get("HF_HUB_CACHE", home / "hub"))
    found = hub.glob(f"models--{MODEL.replace('/', '--')}/snapshots/*/model.safetensors")
    return next((path.parent for path in found), None)


def read_weights() -> Weights:
    data = (Path(os.environ[VARIABLE]) / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    weights = {}
    for name, entry in json.loads(data[8:start]).items():
        if entry.get("dtype") == "F32" and not name.endswith(".attn.bias"):
            begin, end = entry["data_offsets"]
            array = np.frombuffer(data[start + begin : start + end], np.float32)
            weights[name.removeprefix("transformer.")] = array.reshape(entry["shape"])
    return weights


def bytes_per_token(weights: Weights) -> int:
    """A new token reads every weight once, but only one row of the positions."""
    return sum(array.nbytes for name, array in weights.items() if name != "wpe.weight")


def layer_norm(x: Array, scale: Array, bias: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return np.asarray(centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * scale + bias)


def causal_attention(qkv: Array) -> Array:
    length = len(qkv)
    q, k, v = qkv.reshape(length, 3, HEADS, -1).transpose(1, 2, 0, 3)
    scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(1, 2), -np.inf) / q.shape[2] ** 0.5
    e = np.exp(scores - scores.max(-1, keepdims=True))
    return np.hstack(e @ v / e.sum(-1, keepdims=True))


def last_logits(weights: Weights, ids: Array) -> Array:
    def norm(x: Array, name: str) -> Array:
        return layer_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def linear(x: Array, name: str) -> Array:
        return np.asarray(x @ weights[f"{name}.weight"] + weights[f"{name}.bias"])

    x = weights["wte.weight"][ids] + weights["wpe.weight"][: len(ids)]
    for layer in (f"h.{i}" for i in range(LAYERS)):
        qkv = linear(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        x = x + linear(causal_attention(qkv), f"{layer}.attn.c_proj")
        h = linear(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        h = h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h * h * h)))
        x = x + linear(h, f"{layer}.mlp.c_proj")
    return np.asarray(weights["wte.weight"] @ norm(x[-1], "ln_f"), dtype=np.float32)
