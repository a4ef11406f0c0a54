#!/usr/bin/env bash
# Usage: run.sh BUILD_DIR [ARGUMENT...]
# Runs tilewright-gpt2 with the arguments. --model may also name a model on the Hugging Face hub,
# which is then downloaded; any of --model, --prompt and --tokens that is missing gets a default.
set -euo pipefail

build=${1:?usage: run.sh BUILD_DIR [ARGUMENT...]}
shift

model=openai-community/gpt2
prompt='Alan Turing theorized that computers would one day become'
tokens=50
# shellcheck source=examples/common/options.sh
source "$(dirname "$0")/../common/options.sh"
take_options tilewright-gpt2 'model|prompt|tokens' "$@"

# Prints the folder that holds the hub's model $1.
download() {
  local venv=$build/gpt2-venv
  if ! "$venv/bin/python" -c 'import huggingface_hub' 2>/dev/null; then
    echo "Installing huggingface_hub into $venv" >&2
    python3 -m venv "$venv" >&2 && "$venv/bin/python" -m pip install --quiet huggingface_hub >&2 ||
      return
  fi
  "$venv/bin/python" - "$1" <<'PYTHON'
import sys

from huggingface_hub import snapshot_download

wanted = ["config.json", "vocab.json", "merges.txt", "tokenizer.json", "model*.safetensors*"]
try:
    print(snapshot_download(sys.argv[1], allow_patterns=wanted))
except Exception as error:
    sys.exit(f"{sys.argv[1]} is not a folder, and downloading it failed: {error}")
PYTHON
}

if [[ ! -e $model && $model =~ ^[[:alnum:]][^/]*/[^/]+$ ]]; then
  model=$(download "$model")
fi
exec "$build/bin/tilewright-gpt2" --model "$model" --prompt "$prompt" --tokens "$tokens" "${others[@]}"
