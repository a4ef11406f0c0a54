"""Rewrites the files beside this script with NumPy, PyTorch, safetensors and gguf themselves."""

from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import torch
from safetensors.torch import save_file

HERE = Path(__file__).parent


def write(name: str, array: np.ndarray, major: int = 1) -> None:
    with (HERE / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=(major, 0), allow_pickle=True)


def write_gguf() -> None:
    writer = gguf.GGUFWriter(HERE / "model.gguf", "tiny")
    writer.add_custom_alignment(16)
    for name in ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"):
        limits = np.iinfo(name)
        getattr(writer, f"add_{name}")(name, limits.min or limits.max)
    writer.add_float32("float32", 0.25)
    writer.add_float64("float64", 0.1)
    writer.add_bool("bool", True)
    writer.add_array("words", ["größe", "a b"])
    writer.add_array("nested", [[1, 2], [3]])
    counting = np.arange(24).reshape(2, 3, 4)
    writer.add_tensor("counting", counting.astype("<f4"))
    writer.add_tensor("half", np.array([1.5, -2], dtype="<f2"))
    writer.add_tensor("integers", np.array([7, -7], dtype="<i4"))
    types = gguf.GGMLQuantizationType
    bf16 = gguf.quantize(np.array([1.5, -2], dtype="<f4"), types.BF16)
    writer.add_tensor("bf16", bf16, raw_dtype=types.BF16)
    writer.add_tensor("q4_0", np.arange(108, dtype="u1").reshape(3, 36), raw_dtype=types.Q4_0)
    writer.add_tensor("q2_k", np.zeros((1, 84), dtype="u1"), raw_dtype=types.Q2_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    for major in (1, 2, 3):
        write(f"version{major}", counting.astype("<f4"), major)
    write("fortran", np.asfortranarray(counting.astype("<f8")))
    write("big_endian", counting.astype(">i2"))
    write("big_endian_fortran", np.asfortranarray(counting.astype(">f8")))
    write("half", counting.astype("<f2"))
    write("bool", np.array([True, False, True]))
    write("scalar", np.array(7, dtype="<i8"))
    write("empty", np.zeros((0, 5), dtype="u1"))
    write("object", np.array([None, "text"], dtype=object))
    write("structured", np.zeros(2, dtype=[("x", "<f4")]))
    write("complex", np.zeros(2, dtype="<c8"))
    tensors = {
        "counting": torch.arange(24.0).reshape(2, 3, 4),
        "bf16": torch.tensor([1.5, -2.0], dtype=torch.bfloat16),
        "e4m3": torch.tensor([448.0, -0.5]).to(torch.float8_e4m3fn),
        "scalar": torch.tensor(7),
        "empty": torch.zeros(0, 5),
    }
    save_file(tensors, str(HERE / "model.safetensors"), metadata={"format": "pt"})
    mixed = {"w": torch.tensor([1.0, 2.0]), "angles": torch.ones(3, dtype=torch.complex64)}
    save_file(mixed, str(HERE / "mixed.safetensors"))

    for name in ("bfloat16", "float8_e5m2", "float8_e4m3fn"):
        write(name, np.array([1.5, -2, 448]).astype(getattr(ml_dtypes, name)))
    np.savez(HERE / "one.npz", counting.astype("<f4"))
    np.savez_compressed(
        HERE / "several.npz",
        long=np.arange(100_000, dtype="<i4") % 7,
        größe=np.asfortranarray(counting.astype(">f8")),
        labels=np.array(["cat", "dog"]),
    )
    torch.save(torch.ones(2), HERE / "zip.pt")
    torch.save(torch.ones(2), HERE / "legacy.pt", _use_new_zipfile_serialization=False)
    write_gguf()


if __name__ == "__main__":
    main()
