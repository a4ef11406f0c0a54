"""Each operation's inputs and its right answer, computed with NumPy in float64."""

import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from . import gpt2, image_problems
from .arrays import Array, Problem, Repeated, whole

# Large arrays repeat after this many rows, which makes them quick to build and to solve. It is
# prime, so no tile of a contender lines up with it.
PERIOD = 131
DECODED_TOKENS = 16


def normal(seed: int, *shape: int, scale: float = 1) -> Repeated:
    size = (min(shape[0], PERIOD), *shape[1:])
    pattern = np.random.default_rng(seed).standard_normal(size, dtype=np.float32) * scale
    return Repeated(pattern, shape[0])


def wide(x: Repeated) -> Array:
    return x.pattern.astype(np.float64)


def expanded(x: Repeated) -> Array:
    return np.resize(wide(x), x.shape)


def streaming(inputs: list[Repeated], answer: Array, tolerance: float = 2e-5) -> Problem:
    """A problem bound by memory, whose output has as many rows as its first input."""
    expected = Repeated(answer.astype(np.float32), inputs[0].rows)
    moved = sum(4 * math.prod(x.shape) for x in [*inputs, expected])
    return Problem(inputs, expected, tolerance, bytes_moved=moved)


def softmax_of(x: Array) -> Array:
    e: Array = np.exp(x - x.max(-1, keepdims=True))
    return e / np.sum(e, -1, keepdims=True)


def gelu_of(x: Array) -> Array:
    return np.asarray(x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)))


def matmul(m: int, k: int, n: int) -> Problem:
    a, b = normal(1, m, k), normal(2, k, n, scale=k**-0.5)
    product = (wide(a) @ expanded(b)).astype(np.float32)
    return Problem([a, b], Repeated(product, m), 1e-4, flops=2 * m * k * n)


def small_integer_matmul(kind: str, m: int, k: int, n: int) -> Problem:
    """Exact in bf16 and in int8 alike. NumPy has no bf16, so its bits travel as uint16."""
    a, b = (Repeated(np.rint(x.pattern * 2), x.rows) for x in (normal(1, m, k), normal(2, k, n)))
    product = (wide(a) @ expanded(b)).astype(np.int32 if kind == "int8" else np.float32)

    def encoded(x: Array) -> Array:
        return x.astype(np.int8) if kind == "int8" else (x.view(np.uint32) >> 16).astype(np.uint16)

    inputs = [Repeated(encoded(x.pattern), x.rows) for x in (a, b)]
    return Problem(inputs, Repeated(product, m), 0, flops=2 * m * k * n)


def matmul_bias_gelu(m: int, k: int, n: int) -> Problem:
    plain, bias = matmul(m, k, n), normal(3, n)
    answer = gelu_of(wide(plain.expected) + expanded(bias)).astype(np.float32)
    return Problem([*plain.inputs, bias], Repeated(answer, m), 1e-4, plain.flops)


def softmax(rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns, scale=3)
    return streaming([x], softmax_of(wide(x)), 2e-6)


def layer_norm(rows: int, columns: int) -> Problem:
    x, scale, bias = normal(1, rows, columns), normal(2, columns), normal(3, columns)
    return streaming([x, scale, bias], gpt2.layer_norm(wide(x), expanded(scale), expanded(bias)))


def rms_norm(rows: int, columns: int) -> Problem:
    x, scale = normal(1, rows, columns), normal(2, columns)
    root = np.sqrt((wide(x) ** 2).mean(-1, keepdims=True) + 1e-5)
    return streaming([x, scale], wide(x) / root * expanded(scale))


def gelu(rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns)
    return streaming([x], gelu_of(wide(x)))


def add(rows: int, columns: int) -> Problem:
    a, b = normal(1, rows, columns), normal(2, rows, columns)
    return streaming([a, b], a.pattern + b.pattern, 0)


def add_16_times(rows: int, columns: int) -> Problem:
    """Each pass translates afresh, but there is one call, whose cost has a row of its own."""
    once = add(rows, columns)
    return replace(once, bytes_moved=16 * once.bytes_moved)


def transpose(rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns)
    answer = whole(expanded(x).T.astype(np.float32, order="C"))
    return Problem([x], answer, 0, bytes_moved=8 * rows * columns)


def random_ids(count: int, limit: int) -> Array:
    return np.random.default_rng(9).integers(0, limit, count, dtype=np.int32)


def gather(count: int, entries: int, width: int) -> Problem:
    table, ids = normal(1, entries, width), random_ids(count, entries)
    answer = whole(table.pattern[ids % PERIOD])
    return Problem([table, whole(ids)], answer, 0, bytes_moved=8 * count * width)


def scatter_add(count: int, entries: int, width: int) -> Problem:
    ids, values = random_ids(count, entries), normal(1, count, width)
    table = np.zeros((entries, width))
    np.add.at(table, ids, expanded(values))
    answer = whole(table.astype(np.float32))
    return Problem([whole(ids), values], answer, bytes_moved=12 * count * width, accumulates=True)


def ranked(descending: bool, rows: int, columns: int, kept: int | None = None) -> Problem:
    """The values, then their positions. No row repeats, or branch predictors would learn them."""
    x = np.random.default_rng(1).standard_normal((rows, columns), dtype=np.float32)
    order = np.argsort(-x if descending else x, axis=1, kind="stable")[:, :kept]
    answer = np.stack([np.take_along_axis(x, order, axis=1), order.astype(np.float32)])
    return Problem([whole(x)], whole(answer), 0)


def row_sums(running: bool, rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns, scale=columns**-0.5)
    sums = wide(x).cumsum(1)
    return streaming([x], sums if running else sums[:, -1:])


def column_mean(rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns)
    answer = expanded(x).mean(0, keepdims=True).astype(np.float32)
    return Problem([x], whole(answer), bytes_moved=4 * rows * columns)


def box_sum(height: int, width: int) -> Problem:
    x = np.pad(expanded(normal(1, height, width)), 1).astype(np.float32)
    answer = np.lib.stride_tricks.sliding_window_view(x, (3, 3)).sum((2, 3))
    return Problem([whole(x)], whole(answer), bytes_moved=8 * height * width)


def mandelbrot(height: int, width: int) -> Problem:
    """Whether each point lasts 200 steps. Where rounding could decide that, it is moved to 0."""

    def steps_of(c: Array) -> Array:
        z, steps = np.zeros_like(c), np.zeros(c.shape)
        for _ in range(2000):
            active = np.abs(z) <= 2
            z = np.where(active, z * z + c, z)
            steps += active
        return steps

    c = np.linspace(-2, 1, width) + 1j * np.linspace(-1.25, 1.25, height)[:, None]
    steps = steps_of(c)
    c[(steps > 50) & (steps < 2000) | (c.real < -1.7) & (steps > 50)] = 0
    points = np.stack([c.real, c.imag]).astype(np.float32)
    return Problem([whole(points)], whole((steps > 50).astype(np.float32)), 0)


def mamba_scan(length: int, channels: int, states: int) -> Problem:
    u = normal(1, 1, length, channels)
    delta = whole(np.abs(normal(2, 1, length, channels, scale=0.1).pattern))
    a = Repeated(-np.exp(normal(3, channels, states).pattern), channels)
    b, c, skip = normal(4, 1, length, states), normal(5, 1, length, states), normal(6, channels)
    decay, h, y = expanded(a), np.zeros((channels, states)), wide(u) * expanded(skip)
    for t in range(length):
        step = delta.pattern[0, t, :, None].astype(np.float64)
        h = np.exp(step * decay) * h + step * u.pattern[0, t, :, None] * b.pattern[0, t]
        y[0, t] += h @ c.pattern[0, t]
    return streaming([u, delta, a, b, c, skip], y, 1e-4)


def max_pool(batch: int, channels: int, side: int) -> Problem:
    """Windows of 3x3, 2 apart, with a padding of 1."""
    x = normal(1, batch, channels, side, side)
    padded = np.pad(x.pattern, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    taps = [padded[..., i : i + side : 2, j : j + side : 2] for i in range(3) for j in range(3)]
    return streaming([x], np.max(taps, axis=0), 0)


def attention(causal: bool, heads: int, length: int, size: int) -> Problem:
    inputs = [normal(seed, 1, heads, length, size) for seed in (1, 2, 3)]
    mask = np.triu(np.full((length, length), -np.inf), 1) if causal else 0
    each_head = zip(*(wide(x)[0] for x in inputs), strict=True)
    answer = [softmax_of(q @ k.T / math.sqrt(size) + mask) @ v for q, k, v in each_head]
    flops = (2 if causal else 4) * heads * length * length * size
    return Problem(inputs, whole(np.array([answer], dtype=np.float32)), flops=flops)


def language_model(*lengths: int) -> Problem:
    """A prompt, then any tokens to feed one at a time. The answer is the last token's logits."""
    weights = gpt2.read_weights()
    ids = random_ids(sum(lengths), len(weights["wte.weight"]))
    inputs = [whole(part) for part in np.split(ids, np.cumsum(lengths)[:-1])]
    moved = sum(lengths[1:]) * gpt2.bytes_per_token(weights)
    return Problem(inputs, whole(gpt2.last_logits(weights, ids)), 2e-4, bytes_moved=moved)


def cosine_similarity(rows: int, columns: int) -> Problem:
    a, b = normal(1, rows, columns), normal(2, rows, columns)
    norms = np.linalg.norm(wide(a), axis=1) * np.linalg.norm(wide(b), axis=1)
    return streaming([a, b], (wide(a) * wide(b)).sum(1) / norms)


def standardise_columns(rows: int, columns: int) -> Problem:
    x = normal(1, rows, columns)
    return streaming([x], (wide(x) - expanded(x).mean(0)) / expanded(x).std(0))


def mixture_density(points: int, size: int, centres: int) -> Problem:
    """The logarithm of a sum of unit Gaussians, less its constant. Centres are columns."""
    x, means = normal(1, points, size, scale=0.3), normal(2, size, centres, scale=0.3)
    distances = ((wide(x)[:, :, None] - expanded(means)) ** 2).sum(1)
    answer = np.log(np.exp(-distances / 2).sum(1)).astype(np.float32)
    return Problem([x, means], Repeated(answer, points), flops=2 * points * size * centres)


def gated_projection(m: int, k: int, n: int) -> Problem:
    x, gate, up = normal(1, m, k), normal(2, k, n, scale=k**-0.5), normal(3, k, n, scale=k**-0.5)
    g, u = wide(x) @ expanded(gate), wide(x) @ expanded(up)
    answer = (g / (1 + np.exp(-g)) * u).astype(np.float32)
    return Problem([x, gate, up], Repeated(answer, m), 1e-4, flops=4 * m * k * n)


def logistic_loss(rows: int, columns: int) -> Problem:
    z, targets = normal(1, rows, columns, scale=3), normal(2, rows, columns)
    return streaming([z, targets], (np.logaddexp(0, wide(z)) - wide(z) * wide(targets)).mean(1))


def edge_strength(rows: int, columns: int) -> Problem:
    """The length of Sobel's gradient."""
    x = normal(1, rows, columns)
    windows = np.lib.stride_tricks.sliding_window_view(expanded(x), (3, 3))
    taps = np.outer([1, 2, 1], [-1, 0, 1])
    answer = np.hypot(np.tensordot(windows, taps), np.tensordot(windows, taps.T))
    return Problem([x], whole(answer.astype(np.float32)), bytes_moved=8 * rows * columns)


def kl_divergence(rows: int, columns: int) -> Problem:
    """Between the softmaxes of two rows of logits."""
    a, b = normal(1, rows, columns, scale=2), normal(2, rows, columns, scale=2)
    p, q = softmax_of(wide(a)), softmax_of(wide(b))
    return streaming([a, b], (p * np.log(p / q)).sum(1))


def gaussian_gram(m: int, size: int, n: int) -> Problem:
    a, b = normal(1, m, size, scale=0.1), normal(2, n, size, scale=0.1)
    distances = ((wide(a)[:, None] - expanded(b)) ** 2).sum(2)
    answer = np.exp(-distances / 2).astype(np.float32)
    return Problem([a, b], Repeated(answer, m), flops=2 * m * size * n)


def lstm_cell(rows: int, width: int) -> Problem:
    """The next hidden state, from the four gates' inputs and the cell."""
    gates, cell = normal(1, rows, 4 * width), normal(2, rows, width)
    enter, keep, _, leave = np.split(1 / (1 + np.exp(-wide(gates))), 4, axis=1)
    candidate = np.tanh(np.split(wide(gates), 4, axis=1)[2])
    return streaming([gates, cell], leave * np.tanh(keep * wide(cell) + enter * candidate))


def alpha_blend(pixels: int) -> Problem:
    """Premultiplied RGBA over RGBA."""
    front, back = normal(1, pixels, 4), normal(2, pixels, 4)
    return streaming([front, back], wide(front) + (1 - wide(front)[:, 3:]) * wide(back))


def option_price(rows: int, columns: int) -> Problem:
    """Black and Scholes's price of a call, at a rate of 0.05 and a volatility of 0.3."""
    logs = [normal(seed, rows, columns, scale=0.3) for seed in (1, 2, 3)]
    inputs = [Repeated(np.exp(x.pattern), rows) for x in logs]
    spot, strike, years = map(wide, inputs)
    spread = 0.3 * np.sqrt(years)
    d = (np.log(spot / strike) + 0.05 * years) / spread + spread / 2
    below = np.vectorize(statistics.NormalDist().cdf)
    return streaming(inputs, spot * below(d) - strike * np.exp(-0.05 * years) * below(d - spread))


def label_gradient(rows: int, classes: int) -> Problem:
    """Of the cross entropy, by the logits."""
    logits = normal(1, rows, classes)
    labels = np.random.default_rng(2).integers(classes, size=len(logits.pattern))
    answer = softmax_of(wide(logits)) - (np.arange(classes) == labels[:, None])
    return streaming([logits, Repeated(labels.astype(np.float32), rows)], answer)


def decibels(frames: int, bins: int) -> Problem:
    """The power of a complex spectrum."""
    z = normal(1, frames, bins, 2)
    return streaming([z], 10 * np.log10((wide(z) ** 2).sum(2) + 1e-10))


def low_rank_update(rows: int, width: int, rank: int) -> Problem:
    x, down = normal(1, rows, width), normal(2, width, rank, scale=width**-0.5)
    up = normal(3, rank, width, scale=rank**-0.5)
    answer = (wide(x) + wide(x) @ expanded(down) @ expanded(up)).astype(np.float32)
    return Problem([x, down, up], Repeated(answer, rows), flops=4 * rows * width * rank)


def reaction_step(rows: int, columns: int) -> Problem:
    """One explicit step of Allen and Cahn's equation, on the grid's interior."""
    grid = normal(1, rows, columns)
    u = expanded(grid)
    centre = u[1:-1, 1:-1]
    spread = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre
    answer = centre + 0.2 * spread + 0.1 * (centre - centre**3)
    return Problem([grid], whole(answer.astype(np.float32)), bytes_moved=8 * rows * columns)


def mahalanobis(points: int, size: int) -> Problem:
    x, centre = normal(1, points, size), normal(2, size)
    whitening = normal(3, size, size, scale=size**-0.5)
    answer = np.linalg.norm((wide(x) - expanded(centre)) @ expanded(whitening), axis=1)
    expected = Repeated(answer.astype(np.float32), points)
    return Problem([x, centre, whitening], expected, flops=2 * points * size * size)


def clipped_step(rows: int, columns: int) -> Problem:
    """A gradient step that moves each row by at most a hundredth of its length."""
    w, g = normal(1, rows, columns), normal(2, rows, columns)
    trust = 0.01 * np.linalg.norm(wide(w), axis=1) / np.linalg.norm(wide(g), axis=1)
    return streaming([w, g], wide(w) - np.minimum(trust, 1)[:, None] * wide(g))


OPERATIONS: dict[str, Callable[..., Problem]] = {
    **image_problems.OPERATIONS,
    "matmul": matmul,
    "matmul_bf16": partial(small_integer_matmul, "bf16"),
    "matmul_int8": partial(small_integer_matmul, "int8"),
    "matmul_bias_gelu": matmul_bias_gelu,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "gelu": gelu,
    "add": add,
    "transpose": transpose,
    "gather": gather,
    "scatter_add": scatter_add,
    "sort": partial(ranked, False),
    "top_k": partial(ranked, True),
    "row_sum": partial(row_sums, False),
    "running_sum": partial(row_sums, True),
    "column_mean": column_mean,
    "box_sum": box_sum,
    "mandelbrot": mandelbrot,
    "mamba_scan": mamba_scan,
    "max_pool": max_pool,
    "attention": partial(attention, False),
    "causal_attention": partial(attention, True),
    "cosine_similarity": cosine_similarity,
    "standardise_columns": standardise_columns,
    "mixture_density": mixture_density,
    "gated_projection": gated_projection,
    "logistic_loss": logistic_loss,
    "edge_strength": edge_strength,
    "kl_divergence": kl_divergence,
    "gaussian_gram": gaussian_gram,
    "lstm_cell": lstm_cell,
    "alpha_blend": alpha_blend,
    "option_price": option_price,
    "label_gradient": label_gradient,
    "decibels": decibels,
    "low_rank_update": low_rank_update,
    "reaction_step": reaction_step,
    "mahalanobis": mahalanobis,
    "clipped_step": clipped_step,
    "add_16_times": add_16_times,
    "gpt2": language_model,
    "build": lambda: Problem([], whole(np.ones(1, dtype=np.float32))),
}
