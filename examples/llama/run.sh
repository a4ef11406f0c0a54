#!/usr/bin/env bash
# Usage: run.sh BUILD_DIR [ARGUMENT...]
# Runs tilewright-llama with the arguments. --model may also be a Hugging Face folder or a name on
# the hub, which is converted to the GGUF type that --type gives. --model and --prompt have defaults.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=${1:?usage: run.sh BUILD_DIR [ARGUMENT...]}
shift

model=HuggingFaceTB/SmolLM2-135M-Instruct
prompt=$'<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n'
type=Q8_0
# shellcheck source=examples/common/options.sh
source "$here/../common/options.sh"
take_options tilewright-llama 'model|prompt|type' "$@"

# Prints the GGUF file made from $1, which is kept for later runs.
converted() {
  local venv=$build/llama/venv name=$1 file
  # A folder's files may have changed since, so its time is part of the name.
  [[ ! -d $1 ]] || name=$(realpath "$1")-$(find -L "$1" -maxdepth 1 -printf '%Ts\n' | sort -n | tail -1)
  file=$build/llama/${name//\//--}-$type.gguf
  if [[ ! -f $file ]]; then
    if ! "$venv/bin/python" -c 'import gguf, huggingface_hub, ml_dtypes, safetensors' 2>/dev/null; then
      echo "Installing the converter's packages into $venv" >&2
      python3 -m venv "$venv" >&2 && "$venv/bin/python" -m pip install --quiet \
        --disable-pip-version-check gguf huggingface_hub ml_dtypes safetensors >&2 || return
    fi
    echo "Converting $1 to $file" >&2
    "$venv/bin/python" "$here/convert.py" --type "$type" -- "$1" "$file" >&2 || return
  fi
  echo "$file"
}

if [[ -d $model || (! -e $model && $model != *.gguf && $model =~ ^[[:alnum:]][^/]*/[^/]+$) ]]; then
  model=$(converted "$model")
fi
exec "$build/bin/tilewright-llama" --model "$model" --prompt "$prompt" "${others[@]}"
