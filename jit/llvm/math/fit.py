"""Fits the polynomials of the f32 functions. Needs NumPy.

python jit/llvm/math/fit.py | clang-format --assume-filename=x.hpp > jit/llvm/math/coefficients.hpp
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Function = Callable[[Array], Array]

LN2 = math.log(2)
GELU_END = 5.875
GELU_PIECES = 32
GELU_STEP = 0.1875
erf: Function = np.vectorize(math.erf)
erfc: Function = np.vectorize(math.erfc)


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's algorithm: least squares, with the weight moved to where the error is worst."""
    weights = np.ones_like(target)
    for _ in range(200):
        root = np.sqrt(weights)
        solution: Array = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-300
        weights /= weights.sum()
    return solution


def chebyshev_points(span: tuple[float, float], count: int) -> Array:
    angles = np.pi * (np.arange(count) + 0.5) / count
    return np.asarray(np.mean(span) + np.ptp(span) / 2 * np.cos(angles))


def fit(
    function: Function,
    span: tuple[float, float],
    degree: int,
    fixed: Sequence[float] = (),
    weight: Function | None = None,
) -> tuple[list[float], float]:
    """Coefficients from the constant up, and the worst weighted (by default, relative) error.

    Each coefficient is rounded to f32 before the next are fitted, so they make up for it.
    """
    x = chebyshev_points(span, 600)
    y = function(x)
    scale = weight(x) if weight else 1 / np.abs(y)
    basis = np.vander(x, degree + 1, increasing=True) * scale[:, None]
    found = list(fixed)
    while len(found) <= degree:
        rest = y * scale - basis[:, : len(found)] @ np.array(found)
        found.append(float(np.float32(minimax(basis[:, len(found) :], rest)[0])))
    return found, float(np.abs(basis @ np.array(found) - y * scale).max())


def floats(values: Sequence[float]) -> str:
    return "{" + ", ".join(f"{np.float32(value)!s}F" for value in values) + "}"


def show(name: str, comment: str, result: tuple[list[float], float]) -> None:
    print(f"\n/// {comment} Error {result[1]:.1e}.")
    print(f"inline constexpr std::array {name}{floats(result[0])};")


def normal_tail(a: Array) -> Array:
    return erfc(a / math.sqrt(2)) / 2


def show_gelu_ratio() -> None:
    """Fits P - y * Q, which is linear, and weights it by the last Q until that settles."""
    a = chebyshev_points((0, GELU_END), 200)
    y, powers = np.sqrt(normal_tail(a)), np.vander(a, 6, increasing=True)
    basis = np.hstack([(GELU_END - a)[:, None] * powers[:, :4], -y[:, None] * powers[:, 1:]])
    q = np.ones(1)
    for _ in range(3):
        # Where Phi is large, so is the rounding error, which leaves less room for the fit's.
        scale = y * (1 + 12 * y * y) / np.abs(np.polyval(q[::-1], a))
        solution = minimax(basis * scale[:, None], y * scale)
        p, q = solution[:4], np.r_[1, solution[4:]]
    print("\n/// Phi(-a) = ((end - a) * P(a) / Q(a))^2 for a <= end. P's last coefficient is 1.")
    print(f"inline constexpr double normal_tail_end = {GELU_END};")
    print(f"inline constexpr std::array normal_tail_p{floats(list(p / p[-1]))};")
    print(f"inline constexpr std::array normal_tail_q{floats(list(q / p[-1]))};")


def show_gelu_pieces() -> None:
    def piece(i: int) -> tuple[list[float], float]:
        span, fixed = ((0.0, 0.5), [0.5]) if i == 0 else ((-0.5, 0.5), [])
        return fit(lambda r: normal_tail((i + r) * GELU_STEP), span, 3, fixed, np.ones_like)

    pieces = [piece(i) for i in range(GELU_PIECES - 1)] + [([0.0] * 4, 0.0)]
    print(f"\ninline constexpr double normal_tail_step = {GELU_STEP};")
    print("\n/// Phi(-(i + r) * step) for |r| <= 1/2: [power of r][i]. The last piece is zero.")
    print(f"/// Absolute error {max(error for _, error in pieces):.1e}.")
    rows = ", ".join(floats([c[power] for c, _ in pieces]) for power in range(4))
    kind = f"std::array<std::array<float, {GELU_PIECES}>, 4>"
    print(f"inline constexpr {kind} normal_tail_pieces{{{{{rows}}}}};")


def main() -> None:
    print("// Written by fit.py. Coefficients run from the constant term up.")
    print("#pragma once\n\n#include <array>\n\nnamespace tilewright::detail::math {")
    half = 0.5002 * LN2
    show("exp_terms", "e^r for |r| <= ln(2) / 2.", fit(np.exp, (-half, half), 5, [1]))
    show("exp2_terms", "2^r for |r| <= 1/2.", fit(np.exp2, (-0.5, 0.5), 5, [1]))
    show(
        "tanh_terms",
        "(e^2r - 1) / r for |r| <= ln(2) / 4.",
        fit(lambda r: np.expm1(2 * r) / r, (-half / 2, half / 2), 5, [2]),
    )
    show(
        "expm1_terms",
        "(e^r - 1) / r for |r| <= ln(2) / 2.",
        fit(lambda r: np.expm1(r) / r, (-half, half), 5, [1]),
    )
    show(
        "erf_terms",
        "ln(erfc(a)) / a + 1 for a <= 4, weighted by its effect on erf.",
        fit(lambda a: np.log(erfc(a)) / a + 1, (1e-4, 4), 7, [], lambda a: a * erfc(a) / erf(a)),
    )
    show_gelu_ratio()
    show_gelu_pieces()
    show(
        "log_terms",
        "(ln(1 + f) - f) / f^2 for 1 + f within a factor sqrt(2) of 1.",
        fit(
            lambda f: (np.log1p(f) - f) / f**2,
            (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
            7,
            weight=lambda f: np.abs(f**2 / np.log1p(f)),
        ),
    )
    show("log1p_terms", "ln(1 + u) / u for u <= 1.", fit(lambda u: np.log1p(u) / u, (0, 1), 9, [1]))
    show(
        "sin_terms",
        "sin(r) / r in r^2, for |r| <= pi / 2.",
        fit(lambda s: np.sin(np.sqrt(s)) / np.sqrt(s), (0, (math.pi / 2) ** 2), 4, [1]),
    )
    show(
        "atan_terms",
        "atan(r) / r in r^2, for |r| <= 1.",
        fit(lambda s: np.arctan(np.sqrt(s)) / np.sqrt(s), (0, 1), 8, [1]),
    )
    print("\n}  // namespace tilewright::detail::math")


if __name__ == "__main__":
    main()
