"""The inputs and right answers of convolution and of the image pipelines."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .arrays import Array, Problem, whole


def random(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def conv2d(tolerance: float, *layer: int) -> Problem:
    """With the channels last, and padding that keeps the size where the stride is 1."""
    side, channels, filters, window, stride, groups = layer
    depth = window * window * channels // groups
    x, bias = random(1, 1, side, side, channels), random(3, filters)
    weights = random(2, filters, window, window, channels // groups) / np.float32(np.sqrt(depth))
    padded = np.pad(x[0].astype(np.float64), [(window // 2,) * 2] * 2 + [(0, 0)])
    y = np.zeros((side // stride, side // stride, filters)) + bias
    for i, j in np.ndindex(window, window):
        taps = padded[i : i + side : stride, j : j + side : stride]
        y += taps @ weights[:, i, j].T if groups == 1 else taps * weights[:, i, j, 0]
    inputs = [whole(x), whole(weights), whole(bias)]
    return Problem(inputs, whole(y[None].astype(np.float32)), tolerance, 2 * y.size * depth)


def filtered(x: Array, down: list[float], across: list[float]) -> Array:
    height, width = x.shape[0] - len(down) + 1, x.shape[1] - len(across) + 1
    rows = np.sum([weight * x[i : i + height] for i, weight in enumerate(down)], axis=0)
    return np.asarray(np.sum([w * rows[:, j : j + width] for j, w in enumerate(across)], axis=0))


def pipeline(margin: int, work: Callable[[Array], Array], height: int, width: int) -> Problem:
    x = random(1, height + margin, width + margin)
    y = work(x.astype(np.float64)).astype(np.float32)
    return Problem([whole(x)], whole(y), bytes_moved=x.nbytes + y.nbytes)


def blur(x: Array) -> Array:
    return filtered(x, [1 / 3] * 3, [1 / 3] * 3)


def harris(x: Array) -> Array:
    gx, gy = filtered(x, [1, 2, 1], [-1, 0, 1]) / 12, filtered(x, [-1, 0, 1], [1, 2, 1]) / 12
    xx, yy, xy = (filtered(t, [1] * 3, [1] * 3) for t in (gx * gx, gy * gy, gx * gy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def unsharp(x: Array) -> Array:
    return 2 * x[2:-2, 2:-2] - filtered(x, [1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256


def resize(height: int, width: int) -> Problem:
    """Bilinear, from two thirds of the size, with the corners aligned."""
    x = random(1, height * 2 // 3, width * 2 // 3)
    y = x.astype(np.float64)
    for size in (height, width):
        places = np.arange(size, dtype=np.float32) * (np.float32(len(y) - 1) / np.float32(size - 1))
        first = np.minimum(places.astype(int), len(y) - 2)
        y = (y[first] + (places - first)[:, None] * (y[first + 1] - y[first])).T
    # A position near 1,000 is rounded by 1e-4 or not, as its product is fused or not.
    return Problem([whole(x)], whole(y.astype(np.float32)), 1e-3, bytes_moved=x.nbytes + 4 * y.size)


OPERATIONS: dict[str, Callable[..., Problem]] = {
    "conv2d": partial(conv2d, 2e-5),
    "winograd": partial(conv2d, 2e-4),
    "blur": partial(pipeline, 2, blur),
    "harris": partial(pipeline, 4, harris),
    "unsharp": partial(pipeline, 4, unsharp),
    "resize": resize,
}
