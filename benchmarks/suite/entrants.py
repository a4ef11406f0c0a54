"""The contenders, and what a row of the table is."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Entrant:
    """One way to do a row's work."""

    name: str
    library: str
    variant: str = ""
    threads: int | None = None  # Where it is not the row's.


OURS = Entrant("Tilewright", "tilewright")
EIGEN = Entrant("Eigen", "eigen")
OPENBLAS = Entrant("OpenBLAS", "openblas")
ONEDNN = Entrant("oneDNN", "onednn")
SGEMM = Entrant("oneDNN sgemm", "onednn", "sgemm")
TORCH = Entrant("PyTorch", "torch")
COMPILED = Entrant("torch.compile", "torch", "compile")
HALIDE = Entrant("Halide", "halide")
PLAIN = Entrant("plain loop", "plain")
GGML = Entrant("llama.cpp", "ggml")

BLAS = (EIGEN, OPENBLAS, ONEDNN, SGEMM)
GENERAL = (EIGEN, ONEDNN, TORCH, COMPILED, HALIDE)


@dataclass(frozen=True)
class Row:
    group: str
    label: str
    operation: str
    sizes: tuple[int, ...]
    peers: tuple[Entrant, ...]
    target: float | None  # The fastest peer's time over ours.
    ours: Entrant = OURS
    threads: int | None = None  # Set where the row has one thread count.
    needs: tuple[str, ...] = ()  # CPU flags, of which one must be there.

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.group, self.label, "x".join(map(str, self.sizes))]))


def ours(variant: str) -> Entrant:
    return replace(OURS, variant=variant)
