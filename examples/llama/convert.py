"""Converts a Llama from Hugging Face's layout to one GGUF file.

It needs gguf, huggingface_hub, ml_dtypes and safetensors, and not PyTorch. It knows the plain
architecture with SmolLM's or GPT-2's tokeniser; llama.cpp's convert_hf_to_gguf.py knows many more.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 that safetensors asks for)
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import safe_open

TYPES = ("Q8_0", "Q5_0", "Q4_0", "MXFP4", "F16", "BF16", "F32")


class UnsupportedError(Exception):
    """The model is of a kind that this script does not know."""


def folder_of(model: str) -> Path:
    """The model's files, which are downloaded if `model` is a name on the hub."""
    if Path(model).is_dir():
        return Path(model)
    wanted = ["config.json", "tokenizer*.json", "model*.safetensors"]
    return Path(snapshot_download(model, allow_patterns=wanted))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def add_sizes(writer: Any, config: dict[str, Any]) -> None:
    if config.get("model_type") != "llama":
        raise UnsupportedError(f"its model_type is {config.get('model_type')!r}, not 'llama'")
    rotary = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if (kind := rotary.get("rope_type", rotary.get("type", "default"))) != "default":
        raise UnsupportedError(f"its rotary scaling is {kind!r}")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(head_size(config))
    writer.add_value_length(head_size(config))
    writer.add_rope_dimension_count(head_size(config))
    writer.add_rope_freq_base(rotary.get("rope_theta", config.get("rope_theta", 10_000)))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def splitting_of(tokeniser: dict[str, Any]) -> str:
    """GGUF's name for the way that text is cut into words."""
    splitter = tokeniser["pre_tokenizer"] or {"type": "none"}
    steps = splitter.get("pretokenizers", [splitter])
    kinds = tuple(step["type"] for step in steps)
    names = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}
    unusual = tokeniser["normalizer"] or any(
        step.get("add_prefix_space") or not step.get("individual_digits", True) for step in steps
    )
    if kinds not in names or unusual or tokeniser["model"]["type"] != "BPE":
        raise UnsupportedError("its tokeniser is not SmolLM's or GPT-2's")
    return names[kinds]


def add_tokeniser(writer: Any, tokeniser: dict[str, Any], config: dict[str, Any]) -> None:
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting_of(tokeniser))
    kind = gguf.TokenType
    tokens = {i: (f"[PAD{i}]", kind.UNUSED) for i in range(config["vocab_size"])}
    tokens |= {i: (text, kind.NORMAL) for text, i in tokeniser["model"]["vocab"].items()}
    for added in tokeniser["added_tokens"]:
        tokens[added["id"]] = (added["content"], kind.CONTROL)
    writer.add_token_list([text for text, _ in tokens.values()])
    writer.add_token_types([int(own) for _, own in tokens.values()])
    rules = tokeniser["model"]["merges"]
    writer.add_token_merges([rule if isinstance(rule, str) else " ".join(rule) for rule in rules])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(int(np.ravel(config["eos_token_id"])[0]))
    writer.add_add_bos_token(False)


def in_pairs(matrix: NDArray[Any], size: int) -> NDArray[Any]:
    """Hugging Face rotates row i of a head with row i + size / 2, and GGUF rotates neighbours."""
    return matrix.reshape(-1, 2, size // 2, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def add_tensors(writer: Any, folder: Path, config: dict[str, Any], wanted: Any) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    paths = sorted(folder.glob("model*.safetensors"))
    if not paths:
        raise UnsupportedError("it has no model.safetensors")
    for path in paths:
        with safe_open(path, "numpy") as file:
            for key in file.offset_keys():
                name = names.get_name(key, try_suffixes=(".weight",))
                if name is None:
                    raise UnsupportedError(f"it has the tensor {key!r}")
                values = file.get_tensor(key).astype(np.float32)
                if name.endswith(("attn_q.weight", "attn_k.weight")):
                    values = in_pairs(values, head_size(config))
                fits = values.ndim == 2 and values.shape[1] % gguf.GGML_QUANT_SIZES[wanted][0] == 0
                kind = wanted if fits else gguf.GGMLQuantizationType.F32
                writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)


def convert(folder: Path, output: Path, type_name: str) -> None:
    """Writes `output` whole or not at all."""
    config = read_json(folder / "config.json")
    partial = output.with_name(output.name + ".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    add_sizes(writer, config)
    add_tokeniser(writer, read_json(folder / "tokenizer.json"), config)
    add_tensors(writer, folder, config, gguf.GGMLQuantizationType[type_name])
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    parser.add_argument("--type", choices=TYPES, default="Q8_0", help="of the matrices")
    arguments = parser.parse_args()
    try:
        convert(folder_of(arguments.model), arguments.output, arguments.type)
    except Exception as error:  # noqa: BLE001 (the hub and the readers have many kinds)
        sys.exit(f"{arguments.model} cannot be converted: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
