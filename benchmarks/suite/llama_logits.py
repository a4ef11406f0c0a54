"""How near each program's logits are to those of `transformers` on the dequantised weights."""

import subprocess
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

from .arrays import Array
from .report import table
from .setup import SOURCE, ContenderError, Setting, Setup, build_on_llama_cpp

ODD_PROMPTS = [
    "<|im_start|>user\nWhat is 1234 + 56?<|im_end|>\n<|im_start|>assistant\n",
    "  Où est le café?  Señor Müller's naïve re\u0301sume\u0301\t\tcost\u00a0€12.50 \n\n ",
    "IT'S we'll\r\n\u2003x\u180e y  ½²7 🙂 日本語のテキストを",
    "def softmax(x):\n    e = np.exp(x - x.max())\n    return e /",
]
# An error past this many times llama.cpp's is a wrong answer, and not the luck of rounding.
WRONG = 1.5


def prompts() -> list[str]:
    words = (SOURCE / "LICENSE").read_text().split(" ")
    openings = [(words * 2)[:count] for count in (*range(1, 110, 6), 230)]
    # A few uncertain tokens decide a mean of divergences, so it takes many.
    passages = [(words * 2)[start : start + 12] for start in range(1, 153, 2)]
    return ODD_PROMPTS + [" ".join(some) for some in openings + passages]


def load_dequantised(model: Any, path: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for key, parameter in model.named_parameters():
        tensor = stored[names.get_name(key, try_suffixes=(".weight",))]
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        if "q_proj" in key or "k_proj" in key:  # GGUF has the rows that turn together side by side.
            values = values.reshape(-1, model.config.head_dim // 2, 2, values.shape[1]).swapaxes(
                1, 2
            )
        parameter.data = torch.tensor(values.reshape(parameter.shape))


def output_of(command: list[str | Path], setup: Setup, text: str = "") -> tuple[bytes, str]:
    environment = setup.environment("tilewright", Setting(1))
    done = subprocess.run(
        command, input=text.encode(), capture_output=True, env=environment, check=False
    )
    if done.returncode != 0:
        raise ContenderError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout, done.stderr.decode(errors="replace")


def our_logits(setup: Setup, path: Path, prompt: str, ids: list[int]) -> Array:
    saved = setup.temporary / "logits.npy"
    options: list[str | Path] = ["--prompt", prompt, "--tokens=0", "--show-ids", "--logits", saved]
    _, errors = output_of([setup.build / "bin/tilewright-llama", "--model", path, *options], setup)
    if f"prompt ids: {' '.join(map(str, ids))}\n" not in errors:
        raise ContenderError(f"the tokens of {prompt!r} should be {ids}: {errors}")
    return np.asarray(np.load(saved))


def their_logits(setup: Setup, path: Path, prompts_ids: list[list[int]]) -> Array:
    folder = build_on_llama_cpp("llama_logits", "libllama.so", setup.work, "native")
    if folder is None:
        raise ContenderError("llama.cpp is missing; --peers installs it")
    lines = "".join(" ".join(map(str, ids)) + "\n" for ids in prompts_ids)
    raw, _ = output_of([folder / "llama_logits", path], setup, lines)
    return np.frombuffer(raw, np.float32).reshape(len(prompts_ids), -1)


def distances(logits: Array, right: Array) -> tuple[float, float, int]:
    """The root mean square error, the mean KL divergence, and how many top tokens agree."""
    found, wanted = (torch.tensor(x).double().log_softmax(1) for x in (logits, right))
    divergence = float((wanted.exp() * (wanted - found)).sum(1).mean())
    same = int(np.sum(logits.argmax(1) == right.argmax(1)))
    return float(np.sqrt(np.mean((logits - right) ** 2))), divergence, same


def compare_logits(setup: Setup, name: str, paths: list[Path]) -> bool:
    """Prints the table, and returns whether our logits are near enough to be right."""
    # AutoTokenizer would use GPT-2's way of splitting words in place of the model's own.
    tokenizer: Any = Tokenizer.from_pretrained(name)
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    texts = prompts()
    ids = [tokenizer.encode(text).ids for text in texts]
    rows, passed = [], True
    for path in paths:
        load_dequantised(model, path)
        with torch.no_grad():
            steps = [model(torch.tensor([some]), logits_to_keep=1) for some in ids]
        right = np.stack([step.logits[0, -1].numpy() for step in steps])
        found = [our_logits(setup, path, *pair) for pair in zip(texts, ids, strict=True)]
        ours = distances(np.stack(found), right)
        theirs = distances(their_logits(setup, path, ids), right)
        rows.append([path.stem, *(f"{a:.3g} / {b:.3g}" for a, b in zip(ours, theirs, strict=True))])
        passed = passed and ours[0] <= WRONG * theirs[0]
    lengths = f"{len(ids)} prompts of {min(map(len, ids))} to {max(map(len, ids))} tokens"
    print(f"\nThe last token's logits for {lengths}. Each pair is Tilewright / llama.cpp.\n")
    print(table(["File", "RMS error", "KL divergence", "Same top token"], rows))
    return passed
