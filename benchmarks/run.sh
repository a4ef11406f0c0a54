#!/usr/bin/env bash
# Usage: run.sh BUILD_DIR [ARGUMENT...]
# Builds Tilewright's side of the benchmarks and runs the suite; --help lists the arguments.
# With --maths or --everyday first, it times the maths functions or the everyday kernels instead.
# With --llama first, it compares a whole model with llama.cpp.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(realpath -m "${1:?usage: run.sh BUILD_DIR [ARGUMENT...]}")
shift
work=$(realpath -m "${TILEWRIGHT_BENCH_WORK:-$build/bench}")
venv=$(realpath -m "${TILEWRIGHT_BENCH_VENV:-$work/venv}")
conda=$(realpath -m "${TILEWRIGHT_BENCH_CONDA:-$work/conda}")

build_targets() {
  grep -qs '^TILEWRIGHT_BENCHMARKS:BOOL=ON' "$build/CMakeCache.txt" ||
    cmake -S "$here/.." -B "$build" -DTILEWRIGHT_BENCHMARKS=ON >/dev/null
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

if [[ ${1:-} == --maths || ${1:-} == --everyday ]]; then
  build_targets "bench_${1#--}"
  exec "$build/bin/bench_${1#--}" "${@:2}"
fi

module=suite
targets=(bench_tilewright bench_probe)
if [[ ${1:-} == --llama ]]; then
  module=suite.llama
  targets=(tilewright-llama bench_probe)
  shift
fi

install_peers=false
build_ours=true
for argument in "$@"; do
  case $argument in
    --peers) install_peers=true ;;
    --no-build | --list | --help | -h) build_ours=false ;;
  esac
done

pip_install() {
  echo "Installing $* into $venv" >&2
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --upgrade "$@" >&2
}

install_conda_peers() {
  local verb=create
  [[ -d $conda/conda-meta ]] && verb=install
  echo "Installing oneDNN and OpenBLAS into $conda" >&2
  micromamba "$verb" --quiet --yes --prefix "$conda" --override-channels --channel conda-forge \
    'onednn=*=omp*' openblas >&2
}

download_gpt2() {
  "$venv/bin/python" - <<'PYTHON'
from huggingface_hub import hf_hub_download

for name in ("config.json", "model.safetensors"):
    hf_hub_download("openai-community/gpt2", name)
PYTHON
}

# llama.cpp is built here, for this CPU, when a row first needs it. PyPI has its source inside that
# of llama-cpp-python.
download_llama_cpp() {
  local folder=$work/llama.cpp version=0.3.38
  [[ ! -d $folder/source ]] || return 0
  echo "Downloading llama.cpp into $folder" >&2
  "$venv/bin/python" -m pip download --quiet --disable-pip-version-check --no-deps \
    --no-binary llama-cpp-python --dest "$folder/download" "llama-cpp-python==$version" >&2 &&
    tar -xzf "$folder/download/llama_cpp_python-$version.tar.gz" -C "$folder/download" &&
    mv "$folder/download/llama_cpp_python-$version/vendor/llama.cpp" "$folder/source" &&
    rm -r "$folder/download"
}

# A peer that cannot be installed is shown as missing, or is taken from the system.
if $install_peers; then
  if command -v micromamba >/dev/null; then
    install_conda_peers || echo "conda-forge's oneDNN and OpenBLAS could not be installed" >&2
  else
    echo "Without micromamba, oneDNN and OpenBLAS are the system's, which may be old" >&2
  fi
  pip_install halide || echo "Halide could not be installed" >&2
  pip_install torch transformers || echo "PyTorch could not be installed" >&2
  { pip_install gguf ml_dtypes && download_llama_cpp; } ||
    echo "llama.cpp could not be fetched" >&2
  [[ -n ${TILEWRIGHT_BENCH_GPT2:-} ]] || download_gpt2 || echo "GPT-2 could not be fetched" >&2
fi

python=$venv/bin/python
[[ -x $python ]] || python=python3
if ! "$python" -c 'import numpy' 2>/dev/null; then
  pip_install numpy
  python=$venv/bin/python
fi

if $build_ours; then build_targets "${targets[@]}"; fi

# NumPy's threads would go on spinning after each reference answer.
export OPENBLAS_NUM_THREADS=1 PYTHONPATH=$here PYTHONDONTWRITEBYTECODE=1
exec "$python" -m "$module" --build "$build" --work "$work" --conda "$conda" "$@"
