"""What is measured, against whom, and the ratio that it should reach."""

from dataclasses import replace

from .entrants import (
    BLAS,
    COMPILED,
    EIGEN,
    GENERAL,
    GGML,
    HALIDE,
    ONEDNN,
    OURS,
    PLAIN,
    TORCH,
    Entrant,
    Row,
    ours,
)
from .image_rows import convolution_rows, pipeline_rows
from .problems import DECODED_TOKENS
from .quantised import FORMATS

# The geometric means that whole groups should reach.
GROUP_TARGETS = {"matmul": 1.0, "rows": 1.3, "conv": 1.1, "winograd": 1.4, "quantised-prompt": 1.8}


def matmul_rows() -> list[Row]:
    shapes = [(n, n, n) for n in (256, 512, 1024, 2048)]
    shapes += [(1000, 999, 1001), (128, 768, 3072), (1, 4096, 4096)]
    rows = [Row("matmul", "", "matmul", s, (*BLAS, TORCH, HALIDE), 0.9) for s in shapes]
    dots = {"bf16": ("avx512_bf16", "bf16"), "int8": ("avx512_vnni", "avx_vnni", "asimddp")}
    for kind, flags in dots.items():
        for n in (1024, 2048):
            rows += [Row("dot", kind, f"matmul_{kind}", (n, n, n), (ONEDNN,), 0.95, needs=flags)]
    return [*rows, Row("fused", "bias-gelu", "matmul_bias_gelu", (512, 768, 3072), (ONEDNN,), 1.05)]


def plain_rows() -> list[Row]:
    """The kernels of first-kernels.cpp, and what a user might have written instead."""
    cube, first = (1024, 1024, 1024), ours("plain 128 128 512")
    alone = replace(first, name="Tilewright on 1 thread", threads=1)
    return [
        Row("plain", "as-written", "matmul", cube, (*BLAS, TORCH), 0.85, first),
        Row("plain", "swapped", "matmul", cube, BLAS, 0.7, ours("plain 128 128 512 swapped")),
        Row("plain", "tiles-64-64-256", "matmul", cube, BLAS, 0.7, ours("plain 64 64 256")),
        Row("plain", "tiles-100-96-200", "matmul", cube, BLAS, 0.7, ours("plain 100 96 200")),
        Row("plain", "ragged", "matmul", (1000, 999, 1001), BLAS, 0.7, first),
        Row("plain", "two-threads", "matmul", cube, (alone,), 1.7, first, threads=2),
        Row("plain", "softmax", "softmax", (1024, 1024), (EIGEN,), 1.0, ours("plain")),
    ]


def row_operation_rows() -> list[Row]:
    return [
        Row("rows", operation, operation, shape, GENERAL, 1.0)
        for operation in ("softmax", "layer_norm", "rms_norm", "gelu")
        for shape in ((128, 768), (1024, 1024), (4096, 8192))
    ]


def movement_rows() -> list[Row]:
    indexed = (PLAIN, TORCH, COMPILED)
    cases = {
        "add": ((2048, 2048), (*GENERAL, PLAIN)),
        "transpose": ((2048, 2048), GENERAL),
        "gather": ((4096, 50257, 768), indexed),
        "scatter_add": ((4096, 8192, 768), indexed),
        "mamba_scan": ((512, 1536, 16), (EIGEN, TORCH)),
        "max_pool": ((4, 64, 112), GENERAL),
        "standardise_columns": ((2048, 1024), (EIGEN,)),
        "lstm_cell": ((512, 1024), (EIGEN,)),
        "alpha_blend": ((2073600,), (EIGEN,)),
        "option_price": ((1024, 1024), (EIGEN,)),
    }
    rows = [Row("other", name, name, sizes, peers, 1.0) for name, (sizes, peers) in cases.items()]
    for level, shape in {"L2": (16, 1024), "DRAM": (4096, 8192)}.items():
        add = Row("translation", level, "add", shape, (PLAIN,), 0.97)
        slow = replace(add, label=f"{level}-each-element", target=None, ours=ours("each element"))
        rows += [add, replace(slow, threads=1)]
    passes = Row("translation", "L2-16-passes", "add_16_times", (16, 1024), (PLAIN,), 0.97)
    return [*rows, replace(passes, threads=1)]


def order_rows() -> list[Row]:
    """The plain loops are std::stable_sort and std::partial_sort."""
    shapes = [(max(2**19 // columns, 256), columns) for columns in (8, 64, 100, 1000, 4096)]
    rows = [Row("order", "sort", "sort", shape, (PLAIN,), 3.0) for shape in shapes]
    rows += [Row("order", "top_k", "top_k", (8, 50257, 25000), (PLAIN,), 1.0)]
    return [replace(row, threads=1) for row in rows]


def language_rows() -> list[Row]:
    """General constructs, against the forms that they stand in for."""

    def pair(
        variant: str, operation: str, sizes: tuple[int, ...], name: str, other: str = ""
    ) -> Row:
        peer = replace(ours(other), name=name)
        return Row(
            "language", f"{variant}-{operation}", operation, sizes, (peer,), 0.9, ours(variant)
        )

    alone = [
        pair("combiner", "row_sum", (512, 1024), "sum"),
        pair("combiner", "running_sum", (512, 1024), "cumsum"),
        pair("padded", "box_sum", (256, 1024), "padded beforehand"),
        Row("language", "mandelbrot", "mandelbrot", (256, 384), (PLAIN,), 8.0),
    ]
    return [
        *(replace(row, threads=1) for row in alone),
        pair("whole", "softmax", (2048, 1024), "tiled", "plain"),
        pair("whole", "column_mean", (2048, 1024), "tiled"),
        pair("whole", "matmul", (1024, 1024, 1024), "tiled", "plain 128 128 512"),
    ]


def model_rows() -> list[Row]:
    return [
        Row("attention", "full", "attention", (8, 2048, 64), (TORCH, HALIDE), 1.3),
        Row("attention", "causal", "causal_attention", (8, 2048, 64), (TORCH,), 1.3),
        Row("gpt2", "prompt", "gpt2", (512,), (TORCH,), 1.3),
        Row("gpt2", "decode", "gpt2", (32, DECODED_TOKENS), (TORCH,), 1.3),
    ]


def quantised_rows() -> list[Row]:
    cases = {1: ("quantised", 1.0), 4: ("quantised", 1.0), 128: ("quantised-prompt", 1.4)}
    return [
        Row(group, name, f"quantised_{name}", (tokens, 4096, 4096), (GGML,), target)
        for tokens, (group, target) in cases.items()
        for name in FORMATS
    ]


def unseen_rows() -> list[Row]:
    """Kernels that the compiler was not tuned on."""
    cases = {
        "cosine_similarity": (2048, 1024),
        "mixture_density": (8192, 64, 500),
        "gated_projection": (512, 768, 2048),
        "logistic_loss": (2048, 1024),
        "edge_strength": (1080, 1920),
        "kl_divergence": (2048, 1000),
        "gaussian_gram": (2048, 64, 2000),
        "label_gradient": (1024, 4000),
        "decibels": (2048, 513),
        "low_rank_update": (2048, 768, 16),
        "reaction_step": (1500, 1500),
        "mahalanobis": (16384, 100),
        "clipped_step": (3072, 768),
    }
    return [Row("unseen", name, name, sizes, (EIGEN,), 1.0) for name, sizes in cases.items()]


def overhead_rows() -> list[Row]:
    cold = ours("cold")
    halide, uncached = replace(HALIDE, variant="cold"), replace(cold, name="Tilewright, cold")
    kernels = {"softmax": (1024, 1024), "matmul": (1024, 1024, 1024), "attention": (8, 2048, 64)}
    rows = [Row("compile", op, op, sizes, (halide,), 5, cold) for op, sizes in kernels.items()]
    rows += [Row("cache", op, op, s, (uncached,), 10, ours("disk")) for op, s in kernels.items()]
    header = Entrant("Halide.h", "compiler", "halide")
    program = Entrant(OURS.name, "compiler", "tilewright")
    rows += [
        Row("launch", "add", "add", (1, 16), (HALIDE,), 1.0),
        Row("build", "first-kernels", "build", (), (header,), 1.0, program),
    ]
    return [replace(row, threads=1) for row in rows]


def all_rows() -> list[Row]:
    families = [matmul_rows, plain_rows, row_operation_rows, movement_rows, order_rows]
    families += [language_rows, convolution_rows, pipeline_rows]
    families += [model_rows, quantised_rows, unseen_rows, overhead_rows]
    return [row for family in families for row in family()]
