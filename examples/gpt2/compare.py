"""Checks tilewright-gpt2 against the transformers library on real weights.

Usage: python compare.py PROGRAM MODEL_DIR...

Needs numpy, torch and transformers. For each prompt the tokens, the last token's logits and the
greedy continuation must agree.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TOLERANCE = 2e-4
NEW_TOKENS = 50
PROMPTS = [
    "Alan Turing theorized that computers would one day become",
    "  Où est le café?  Señor Müller's naïve re\u0301sume\u0301\t\tcost\u00a0€1234 \n\n ",
    "IT'S we'll\r\n\u2003x\u180e y<|endoftext|> 🙂 日本語のテキストを",
    "The tile holds 128 rows, and the last one may hold fewer. " * 45,
]


def run_program(program: Path, folder: Path, prompt: str) -> tuple[str, list[list[int]], Any]:
    """Returns the text, the ids of the prompt and of the continuation, and the logits."""
    with tempfile.TemporaryDirectory() as scratch:
        logits = Path(scratch) / "logits.npy"
        command = [str(program), "--model", str(folder), "--prompt", prompt, "--show-ids"]
        command += ["--tokens", str(NEW_TOKENS), "--logits", str(logits)]
        done = subprocess.run(command, capture_output=True, check=True)
        lines = [line for line in done.stderr.decode().splitlines() if " ids:" in line]
        ids = [[int(word) for word in line.split(":")[1].split()] for line in lines]
        return done.stdout.decode(), ids, np.load(logits)


def run_transformers(model: Any, ids: list[int]) -> tuple[list[int], Any]:
    """Returns the greedy continuation and the logits of the prompt's last token."""
    with torch.no_grad():
        step = model(torch.tensor([ids]))
        logits = step.logits[0, -1].numpy()
        new = [int(logits.argmax())]
        while len(new) < NEW_TOKENS:
            step = model(torch.tensor([new[-1:]]), past_key_values=step.past_key_values)
            new.append(int(step.logits[0, -1].argmax()))
    return new, logits


def compare(program: Path, folder: Path) -> bool:
    """Prints one line for each prompt, and returns whether all agree."""
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    model: Any = AutoModelForCausalLM.from_pretrained(folder)
    passed = True
    for prompt in PROMPTS:
        ids = tokenizer.encode(prompt)
        new, logits = run_transformers(model, ids)
        text = tokenizer.decode(new, clean_up_tokenization_spaces=False)
        our_text, (our_ids, our_new), our_logits = run_program(program, folder, prompt)
        error = float(np.max(np.abs(our_logits - logits) / (1 + np.abs(logits))))
        checks = {
            "prompt tokens": our_ids == ids,
            "logits": error <= TOLERANCE,
            "greedy tokens": our_new == new,
            "text": our_text == prompt + text + "\n",
        }
        wrong = [name for name, right in checks.items() if not right]
        verdict = "DIFFERENT " + ", ".join(wrong) if wrong else "same"
        print(f"{len(ids):4} tokens, logits within {error:.1e}: {verdict}", flush=True)
        passed = passed and not wrong
    return passed


def main() -> int:
    """Compares every model given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    results = [compare(arguments.program, folder) for folder in arguments.models]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
