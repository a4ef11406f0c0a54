"""Rewrites blocks.gguf: blocks of each format, and what the gguf package says that they stand for.

For a format such as Q4_0, "Q4_0.usual" has one random block in each row, with weights of about
1/16, and "Q4_0.extreme" has bytes at the ends of their ranges. Their floats are in "NAME.values".
"""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

# Where each format has f16 scales. MXFP4's scale is its first byte, an exponent.
SCALES = {
    "Q8_0": [0],
    "Q4_0": [0],
    "Q5_0": [0],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
    "IQ4_NL": [0],
    "MXFP4": [],
}
RANDOM = np.random.default_rng(1)


def random_blocks(kind: Any, count: int) -> NDArray[np.uint8]:
    return RANDOM.integers(0, 256, (count, gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)


def set_half(blocks: NDArray[np.uint8], first: int, values: Any) -> None:
    blocks[:, first : first + 2] = np.asarray(values, dtype="<f2").reshape(-1, 1).view(np.uint8)


def usual(kind: Any) -> NDArray[np.uint8]:
    blocks = random_blocks(kind, 32 if gguf.GGML_QUANT_SIZES[kind][0] == 32 else 8)
    if kind.name == "MXFP4":
        blocks[:, 0] = RANDOM.integers(121, 123, len(blocks))
        return blocks
    # A minimum is set near the middle of the values that it is taken from.
    ratios = [1, 7.5 if kind.name == "Q4_K" else 15.5]
    for first, ratio in zip(SCALES[kind.name], ratios, strict=False):
        set_half(blocks, first, ratio)
    scales = RANDOM.uniform(0.5, 1.5, len(blocks)) / 16 / gguf.dequantize(blocks, kind).std()
    for first, ratio in zip(SCALES[kind.name], ratios, strict=False):
        set_half(blocks, first, scales * ratio)
    return blocks


def extreme(kind: Any) -> NDArray[np.uint8]:
    blocks = random_blocks(kind, 8)
    blocks[:4] = np.array([0x00, 0xFF, 0x80, 0x7F])[:, None]
    for first in SCALES[kind.name]:
        set_half(blocks, first, [1, 65504, -65504, 1, 2**-24, -0.0, np.inf, np.nan])
    if kind.name == "MXFP4":
        blocks[:, 0] = [127, 250, 3, 2, 1, 0, 254, 255]
    return blocks


def main() -> None:
    writer = gguf.GGUFWriter(Path(__file__).parent / "blocks.gguf", "blocks")
    for name in SCALES:
        kind = gguf.GGMLQuantizationType[name]
        for make in (usual, extreme):
            blocks, label = make(kind), f"{name}.{make.__name__}"
            writer.add_tensor(label, blocks, raw_dtype=kind)
            with np.errstate(all="ignore"):
                writer.add_tensor(f"{label}.values", gguf.dequantize(blocks, kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
