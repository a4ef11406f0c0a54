"""Finds and builds the contenders, and gives each the environment that is fair to it."""

import importlib.util
import os
import platform
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
X86 = platform.machine() == "x86_64"

# Large blocks stay in the heap, on huge pages, so a peer that must allocate its result gets memory
# as good as the suite's own, and takes no page faults.
HEAP = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}"

HELD_TO_AVX2 = {
    "TILEWRIGHT_ISA": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "HL_JIT_TARGET": "x86-64-linux-sse41-avx-avx2-f16c-fma",
}


class ContenderError(Exception):
    """A contender failed; the run goes on without it."""


def cpu_info(*keys: str) -> str:
    pairs = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() in keys), "")


def cpu_flags() -> set[str]:
    return set(cpu_info("flags", "Features").split())


def package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def quietly(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr, file=sys.stderr)
        raise ContenderError(f"the build failed: {' '.join(map(str, command))}")


@cache
def build_peer(name: str, folder: Path, arch: str, prefixes: tuple[Path, ...]) -> Path | None:
    """The peer's library, brought up to date, or None if the peer is not installed."""
    if name not in configure_peers(folder, arch, prefixes):
        return None
    quietly("cmake", "--build", folder, "--target", name)
    return folder / f"lib{name}.so"


@cache
def configure_peers(folder: Path, arch: str, prefixes: tuple[Path, ...]) -> list[str]:
    options = [f"-DPEER_ARCH={arch}", f"-DPEER_PREFIXES={';'.join(map(str, prefixes))}"]
    quietly("cmake", "-S", SOURCE / "benchmarks/peers", "-B", folder, *options)
    return (folder / "found.txt").read_text().split()


def build_llama_cpp(work: Path, arch: str, *products: str) -> Path | None:
    """The folder that holds these libraries or programs of llama.cpp, or None without its source.

    The source is one fixed release, so what has been built is never out of date.
    """
    source, folder = work / "llama.cpp/source", work / "llama.cpp" / arch
    if not source.exists():
        return None
    if missing := [name for name in products if not (folder / "bin" / name).exists()]:
        print(f"building {', '.join(missing)}, which takes minutes; ", end="", file=sys.stderr)
        unwanted = ("OPENSSL", "BUILD_SERVER", "BUILD_APP", "BUILD_TESTS", "BUILD_EXAMPLES")
        options = [f"-DLLAMA_{name}=OFF" for name in unwanted]
        # Without GGML_NATIVE it is built for AVX2.
        options += ["-DCMAKE_BUILD_TYPE=Release", f"-DGGML_NATIVE={int(arch == 'native')}"]
        quietly("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
        targets = [name.removeprefix("lib").removesuffix(".so") for name in missing]
        quietly("cmake", "--build", folder, "--target", *targets)
    return folder / "bin"


def build_on_llama_cpp(target: str, library: str, work: Path, arch: str) -> Path | None:
    """The folder where one of peers/llama_cpp's targets was built over llama.cpp's library."""
    libraries = build_llama_cpp(work, arch, library)
    if libraries is None:
        return None
    folder = work / f"peers-llama.cpp-{arch}"
    options = [f"-DLLAMA_SOURCE={work / 'llama.cpp/source'}", f"-DLLAMA_LIBRARIES={libraries}"]
    quietly("cmake", "-S", SOURCE / "benchmarks/peers/llama_cpp", "-B", folder, *options)
    quietly("cmake", "--build", folder, "--target", target)
    return folder


@dataclass(frozen=True)
class Setting:
    """The conditions that all of a row's contenders share."""

    threads: int
    held: bool = False  # To AVX2, on a CPU that has more.

    def __str__(self) -> str:
        return f"{self.threads} thread{'s' * (self.threads > 1)}{', AVX2' * self.held}"

    def cpus(self) -> list[int]:
        return sorted(os.sched_getaffinity(0))[-self.threads :]


@dataclass(frozen=True)
class Setup:
    build: Path  # Tilewright's.
    work: Path  # For the peers' builds and caches.
    conda: Path
    temporary: Path
    baseline: Path | None = None  # Another build of Tilewright.
    halide: Path | None = field(default_factory=lambda: package_folder("halide"))

    def locate(self, library: str, setting: Setting) -> str | None:
        """What to tell a worker to load, or None if it is missing."""
        if library == "tilewright":
            return str(self.build / "lib/libbench_tilewright.so")
        if library == "baseline" and self.baseline:
            return str(self.baseline / "lib/libbench_tilewright.so")
        if library in ("torch", "compiler"):
            return library if library == "compiler" or package_folder(library) else None
        if library == "ggml":
            arch = "x86-64-v3" if setting.held else "native"
            folder = build_on_llama_cpp("ggml_peer", "libggml-cpu.so", self.work, arch)
            return str(folder / "libggml_peer.so") if folder else None
        # The others choose their instructions at run time.
        arch = "x86-64-v3" if setting.held and library in ("eigen", "plain") else "native"
        prefixes = tuple(path for path in (self.conda, self.halide) if path)
        built = build_peer(library, self.work / f"peers-{arch}", arch, prefixes)
        return str(built) if built else None

    def environment(self, library: str, setting: Setting) -> dict[str, str]:
        # A shell's OPENBLAS_CORETYPE, for one, would quietly slow a contender down.
        unwanted = ("OPENBLAS_", "OMP_", "MKL_", "ONEDNN_", "DNNL_", "HL_", "ATEN_")
        kept = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
        counts = ["TILEWRIGHT_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "HL_NUM_THREADS"]
        own = dict.fromkeys(counts, str(setting.threads)) | {
            # NumPy has an OpenBLAS of its own, whose threads nobody needs.
            "OPENBLAS_NUM_THREADS": str(setting.threads if library == "openblas" else 1),
            "TILEWRIGHT_ISA": "native",
            "TILEWRIGHT_ENGINE": "jit",
            "GLIBC_TUNABLES": HEAP,
            "PYTHONPATH": str(SOURCE / "benchmarks"),
            # torch.compile keeps a precompiled header there, which is slow to make.
            "TMPDIR": str(self.work if library == "torch" else self.temporary),
            "XDG_CACHE_HOME": str(self.temporary),
            "TORCHINDUCTOR_CACHE_DIR": str(self.work / "inductor"),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "HALIDE_INCLUDE": str((self.halide or Path("/usr")) / "include"),
        }
        if X86:
            own["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_FP16"  # The last before AMX.
        if library in ("onednn", "openblas") and self.conda.exists():
            own["LD_LIBRARY_PATH"] = str(self.conda / "lib")  # They need its newer libstdc++.
        return kept | own | (HELD_TO_AVX2 if setting.held else {})
